#include "recording/chunks.h"

#include <cstdint>
#include <tuple>
#include <utility>
#include "model/evidence/gpu.h"

namespace stoker::recording {
namespace {

using model::Reading;

// About 70 years: no real value is larger, and sums of a few cannot overflow.
constexpr std::int64_t kLargestValue = std::int64_t{1} << 61;
constexpr std::uint64_t kMostColumns = 64;

// New columns go at the end, and a chunk says how many it has.
auto columns(model::Span& s) {
  return std::tie(s.kind, s.flags, s.thread, s.subject, s.start, s.end, s.cpu, s.inner, s.count);
}
auto columns(model::Sample& s) { return std::tie(s.time, s.thread, s.stack, s.state, s.gil); }
auto columns(model::ProcessUsage& u) {
  return std::tie(u.time, u.cpu_ns, u.cpu_wait_ns, u.resident_bytes, u.read_bytes, u.written_bytes,
                  u.major_faults, u.threads, u.allowed_cpus, u.requested_bytes, u.busy_threads,
                  u.private_bytes, u.swapped_bytes, u.anonymous_bytes, u.shared_bytes,
                  u.faulted_bytes, u.reserved_bytes);
}
auto columns(model::HostUsage& u) {
  return std::tie(u.time, u.allowed_cpus, u.quota_millicores, u.busy_ns, u.job_cpu_ns,
                  u.throttled_ns, u.cpu_wait_ns, u.io_wait_ns, u.memory_bytes, u.available_bytes,
                  u.read_bytes, u.written_bytes, u.possible_cpus, u.machine_busy_ns,
                  u.memory_limit_bytes, u.oom_kills, u.swapped_in_bytes, u.shm_bytes,
                  u.shm_free_bytes, u.stolen_ns, u.whole_cores);
}
auto columns(model::GpuUsage& u) {
  return std::tie(u.time, u.gpu, u.busy_percent, u.sm_percent, u.used_bytes, u.total_bytes,
                  u.clock_mhz, u.top_clock_mhz, u.slowdown_reasons, u.power_mw, u.power_limit_mw,
                  u.celsius, u.rated_power_mw);
}
auto columns(model::GpuClient& c) {
  return std::tie(c.time, c.gpu, c.pid, c.bytes, c.busy_percent);
}

template <typename Field>
std::int64_t to_number(const Field& field) {
  return static_cast<std::int64_t>(field);
}
std::int64_t to_number(const Reading& field) { return field.value_or(-1); }

template <typename Field>
void from_number(std::int64_t number, Field& field) {
  field = static_cast<Field>(number);
}
void from_number(std::int64_t number, Reading& field) {
  field = number < 0 ? std::nullopt : Reading(number);
}

void put_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

bool take_varint(std::string_view& bytes, std::uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

template <typename Row>
constexpr std::size_t kWidth = std::tuple_size_v<decltype(columns(std::declval<Row&>()))>;

}  // namespace

template <typename Row>
std::string pack(const std::vector<Row>& rows) {
  std::string bytes;
  put_varint(bytes, kWidth<Row>);
  std::vector<std::uint64_t> previous(kWidth<Row>);
  for (Row row : rows) {
    auto above = previous.begin();
    const auto put = [&](std::uint64_t value) {
      const std::uint64_t change = value - std::exchange(*above++, value);
      put_varint(bytes, change << 1 ^ (0 - (change >> 63)));
    };
    std::apply([&](const auto&... field) { (put(to_number(field)), ...); }, columns(row));
  }
  return bytes;
}

template <typename Row>
bool unpack(std::string_view bytes, std::vector<Row>& rows) {
  std::uint64_t width = 0;
  if (!take_varint(bytes, width) || width == 0 || width > kMostColumns) return false;
  std::vector<std::uint64_t> values(width);
  while (!bytes.empty()) {
    for (std::uint64_t& value : values) {
      std::uint64_t zigzag = 0;
      if (!take_varint(bytes, zigzag)) return false;
      value += zigzag >> 1 ^ (0 - (zigzag & 1));
      const auto number = static_cast<std::int64_t>(value);
      if (number > kLargestValue || number < -kLargestValue) return false;
    }
    std::size_t column = 0;
    const auto take = [&](auto& field) {
      if (column < width) from_number(static_cast<std::int64_t>(values[column++]), field);
    };
    std::apply([&](auto&... field) { (take(field), ...); }, columns(rows.emplace_back()));
  }
  return true;
}

template std::string pack(const std::vector<model::Span>&);
template std::string pack(const std::vector<model::Sample>&);
template std::string pack(const std::vector<model::ProcessUsage>&);
template std::string pack(const std::vector<model::HostUsage>&);
template std::string pack(const std::vector<model::GpuUsage>&);
template std::string pack(const std::vector<model::GpuClient>&);
template bool unpack(std::string_view, std::vector<model::Span>&);
template bool unpack(std::string_view, std::vector<model::Sample>&);
template bool unpack(std::string_view, std::vector<model::ProcessUsage>&);
template bool unpack(std::string_view, std::vector<model::HostUsage>&);
template bool unpack(std::string_view, std::vector<model::GpuUsage>&);
template bool unpack(std::string_view, std::vector<model::GpuClient>&);

}  // namespace stoker::recording
