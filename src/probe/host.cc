#include "probe/host.h"

#include <sched.h>

#include <array>

#include "base/file.h"
#include "base/text.h"
#include "probe/procfs.h"

namespace stoker::probe {
namespace {

using model::Reading;

Reading busy_ns(std::string_view stat, const std::set<int>& cpus) {
  Reading total;
  for (const std::string_view line : split(stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string_view> fields = words(line);
    const std::optional<int> cpu = parse_integer<int>(fields[0].substr(3));
    if (!cpu || !cpus.contains(*cpu) || fields.size() < 4) continue;
    for (const int user_nice_system : {1, 2, 3}) {
      total =
          total.value_or(0) + ticks_to_nanos(parse_integer(fields[user_nice_system]).value_or(0));
    }
  }
  return total;
}

Reading scaled(Reading value, std::int64_t unit) {
  return value ? Reading(*value * unit) : std::nullopt;
}

Reading stalled_ns(const std::string& pressure_file) {
  const std::string text = read_file(pressure_file).value_or("");
  const std::vector<std::string_view> some = words(split(text, '\n').front());
  if (some.empty() || !some.back().starts_with("total=")) return std::nullopt;
  return scaled(parse_integer<std::int64_t>(some.back().substr(6)), kMicrosecond);
}

}  // namespace

std::set<int> allowed_cpus(int pid) {
  std::array<cpu_set_t, 8> mask{};  // Room for 8,192 CPUs.
  std::set<int> cpus;
  if (sched_getaffinity(pid, sizeof mask, mask.data()) != 0) return cpus;
  const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpus.end(), cpu);
  }
  return cpus;
}

model::HostUsage read_host_usage(const std::string& root, const std::set<int>& cpus) {
  const std::string memory = read_file(root + "/proc/meminfo").value_or("");
  const std::string paging = read_file(root + "/proc/vmstat").value_or("");
  return {.time = now(),
          .allowed_cpus = cpus.empty() ? std::nullopt : Reading(cpus.size()),
          .busy_ns = busy_ns(read_file(root + "/proc/stat").value_or(""), cpus),
          .cpu_wait_ns = stalled_ns(root + "/proc/pressure/cpu"),
          .io_wait_ns = stalled_ns(root + "/proc/pressure/io"),
          .memory_bytes = scaled(keyed_value(memory, "MemTotal"), 1024),
          .available_bytes = scaled(keyed_value(memory, "MemAvailable"), 1024),
          .read_bytes = scaled(keyed_value(paging, "pgpgin"), 1024),
          .written_bytes = scaled(keyed_value(paging, "pgpgout"), 1024)};
}

}  // namespace stoker::probe
