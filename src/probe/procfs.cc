#include "probe/procfs.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/text.h"

namespace stoker::probe {
namespace {

std::vector<int> listed_children(const std::string& root, int pid) {
  std::vector<int> children;
  const std::string tasks = process_folder(root, pid) + "/task/";
  for (const std::string& task : list_folder(tasks)) {
    const std::string list = read_file((tasks + task).append("/children")).value_or("");
    for (const std::string_view word : words(list)) {
      if (const auto child = parse_integer<int>(word)) children.push_back(*child);
    }
  }
  return children;
}

// For kernels built without the `children` files.
std::map<int, std::vector<int>> children_by_scanning(const std::string& root) {
  std::map<int, std::vector<int>> children;
  for (const std::string& name : list_folder(root + "/proc")) {
    const std::optional<int> pid = parse_integer<int>(name);
    if (!pid) continue;
    if (const auto stat = read_stat(root, *pid)) children[stat->parent].push_back(*pid);
  }
  return children;
}

}  // namespace

Nanos ticks_to_nanos(std::int64_t ticks) {
  static const Nanos tick = kSecond / sysconf(_SC_CLK_TCK);
  return static_cast<Nanos>(static_cast<std::uint64_t>(ticks) * tick);
}

std::string process_folder(const std::string& root, int pid) {
  return root + "/proc/" + std::to_string(pid);
}

std::optional<Stat> parse_stat(std::string_view text) {
  // The name may itself hold spaces and brackets.
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const std::vector<std::string_view> fields = words(text.substr(close + 1));
  if (fields.size() < 22) return std::nullopt;
  // Numbered as in proc(5).
  const auto field = [&](int number) {
    return std::clamp(parse_integer(fields[number - 3]).value_or(0), 0LL, 1LL << 46);
  };
  static const long page_bytes = sysconf(_SC_PAGESIZE);
  return Stat{.name = std::string(text.substr(open + 1, close - open - 1)),
              .state = fields[0][0],
              .parent = static_cast<int>(field(4)),
              .cpu_ns = ticks_to_nanos(field(14) + field(15)),
              .reaped_children_cpu_ns = ticks_to_nanos(field(16) + field(17)),
              .major_faults = field(12),
              .threads = field(20),
              .start_ticks = field(22),
              .resident_bytes = field(24) * page_bytes,
              .wait_status = fields.size() >= 50 ? static_cast<int>(field(52)) : 0,
              .faulted_bytes = field(10) * page_bytes};
}

std::optional<Schedstat> parse_schedstat(std::string_view text) {
  Schedstat stat;
  const char* position = text.data();
  const char* const end = position + text.size();
  for (std::int64_t* field : {&stat.run_ns, &stat.wait_ns, &stat.slices}) {
    const auto [next, error] = std::from_chars(position, end, *field);
    if (error != std::errc()) return std::nullopt;
    position = next == end ? end : next + 1;
  }
  // Kernels that do not keep these figures print zeros.
  return stat == Schedstat{} ? std::nullopt : std::optional(stat);
}

model::Reading keyed_value(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::vector<std::string_view> parts = words(line);
    if (parts.size() > 1 && parts[0].substr(0, parts[0].find(':')) == key) {
      return parse_integer<std::int64_t>(parts[1]);
    }
  }
  return std::nullopt;
}

std::optional<Stat> read_stat(const std::string& root, int pid) {
  return parse_stat(read_file(process_folder(root, pid) + "/stat").value_or(""));
}

model::ProcessUsage read_process_usage(const std::string& root, int pid, const Stat& stat) {
  const std::string folder = process_folder(root, pid);
  const std::string io = read_file(folder + "/io").value_or("");
  const auto schedstat = parse_schedstat(read_file(folder + "/schedstat").value_or(""));
  return {.time = now(),
          .cpu_ns = stat.cpu_ns,
          .cpu_wait_ns = schedstat ? model::Reading(schedstat->wait_ns) : std::nullopt,
          .resident_bytes = stat.resident_bytes,
          .read_bytes = keyed_value(io, "read_bytes"),
          .written_bytes = keyed_value(io, "write_bytes"),
          .major_faults = stat.major_faults,
          .threads = stat.threads,
          .requested_bytes = keyed_value(io, "rchar"),
          .faulted_bytes = stat.faulted_bytes};
}

void read_memory_kinds(const std::string& root, int pid, model::ProcessUsage& usage) {
  const std::string text = read_file(process_folder(root, pid) + "/status").value_or("");
  if (const model::Reading anonymous = keyed_value(text, "RssAnon")) {
    usage.anonymous_bytes = (*anonymous + keyed_value(text, "VmSwap").value_or(0)) * 1024;
    usage.shared_bytes = keyed_value(text, "RssShmem").value_or(0) * 1024;
    usage.reserved_bytes = keyed_value(text, "VmData").value_or(0) * 1024;
  }
}

void read_memory_detail(const std::string& root, int pid, model::ProcessUsage& usage) {
  const std::string text = read_file(process_folder(root, pid) + "/smaps_rollup").value_or("");
  if (const model::Reading dirty = keyed_value(text, "Private_Dirty"))
    usage.private_bytes = *dirty * 1024;
  if (const model::Reading swapped = keyed_value(text, "Swap"))
    usage.swapped_bytes = *swapped * 1024;
}

std::optional<Schedstat> read_schedstat(const std::string& root, int pid, int thread) {
  const std::string folder = process_folder(root, pid) + "/task/" + std::to_string(thread);
  return parse_schedstat(read_file(folder + "/schedstat").value_or(""));
}

std::map<int, Nanos> read_thread_demand(const std::string& root, int pid) {
  std::map<int, Nanos> demand;
  for (const std::string& task : list_folder(process_folder(root, pid) + "/task")) {
    const int thread = parse_integer<int>(task).value_or(0);
    if (const auto times = read_schedstat(root, pid, thread))
      demand[thread] = times->run_ns + times->wait_ns;
  }
  return demand;
}

std::optional<int> newest_pid(const std::string& root) {
  const std::string load = read_file(root + "/proc/loadavg").value_or("");
  const std::vector<std::string_view> fields = words(load);
  const std::optional<int> pid = fields.size() == 5 ? parse_integer<int>(fields[4]) : std::nullopt;
  return pid > 0 ? pid : std::nullopt;
}

std::vector<int> descendants_of(const std::string& root, int pid) {
  const bool listed =
      exists(process_folder(root, pid) + "/task/" + std::to_string(pid) + "/children");
  auto scanned = listed ? std::map<int, std::vector<int>>() : children_by_scanning(root);
  std::vector<int> found = {pid};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const int child : listed ? listed_children(root, found[next]) : scanned[found[next]]) {
      if (std::find(found.begin(), found.end(), child) == found.end()) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace stoker::probe
