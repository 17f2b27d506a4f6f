#include "probe/host.h"

#include <sched.h>

#include <sys/statvfs.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "base/file.h"
#include "base/text.h"
#include "probe/procfs.h"

namespace stoker::probe {
namespace {

using model::Reading;

Reading cpu_time_ns(std::string_view stat, const std::set<int>& cpus,
                    std::initializer_list<std::size_t> columns) {
  Reading total;
  for (const std::string_view line : split(stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string_view> fields = words(line);
    const std::optional<int> cpu = parse_integer<int>(fields[0].substr(3));
    if (!cpu || !cpus.contains(*cpu) || fields.size() <= std::max(columns)) continue;
    for (const std::size_t column : columns)
      total = total.value_or(0) + ticks_to_nanos(parse_integer(fields[column]).value_or(0));
  }
  return total;
}

Reading busy_ns(std::string_view stat, const std::set<int>& cpus) {
  return cpu_time_ns(stat, cpus, {1, 2, 3});  // User, nice and system.
}

Reading stolen_ns(std::string_view stat, const std::set<int>& cpus) {
  return cpu_time_ns(stat, cpus, {8});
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

const std::set<int>& possible_cpus() {
  // The kernel cuts a request for every CPU down to the cpuset. A thread of its own asks, and ends.
  static const std::set<int> possible = [] {
    std::set<int> cpus;
    std::thread([&] {
      std::array<cpu_set_t, 8> all;
      std::memset(all.data(), 0xFF, sizeof all);
      sched_setaffinity(0, sizeof all, all.data());
      cpus = allowed_cpus(0);
    }).join();
    return cpus;
  }();
  return possible;
}

Reading count_whole_cores(const std::string& root, const std::set<int>& cpus) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    const auto siblings = read_file(root + "/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                                    "/topology/thread_siblings_list");
    if (!siblings || siblings->empty()) return std::nullopt;
    cores.insert(*siblings);
  }
  return cores.empty() ? std::nullopt : Reading(cores.size());
}

model::HostUsage read_host_usage(const std::string& root, const std::set<int>& cpus) {
  const std::string memory = read_file(root + "/proc/meminfo").value_or("");
  const std::string paging = read_file(root + "/proc/vmstat").value_or("");
  const std::string times = read_file(root + "/proc/stat").value_or("");
  return {.time = now(),
          .allowed_cpus = cpus.empty() ? std::nullopt : Reading(cpus.size()),
          .busy_ns = busy_ns(times, cpus),
          .cpu_wait_ns = stalled_ns(root + "/proc/pressure/cpu"),
          .io_wait_ns = stalled_ns(root + "/proc/pressure/io"),
          .memory_bytes = scaled(keyed_value(memory, "MemTotal"), 1024),
          .available_bytes = scaled(keyed_value(memory, "MemAvailable"), 1024),
          .read_bytes = scaled(keyed_value(paging, "pgpgin"), 1024),
          .written_bytes = scaled(keyed_value(paging, "pgpgout"), 1024),
          .possible_cpus = possible_cpus().size(),
          .machine_busy_ns = busy_ns(times, possible_cpus()),
          .oom_kills = keyed_value(paging, "oom_kill"),
          .swapped_in_bytes = scaled(keyed_value(paging, "pswpin"), sysconf(_SC_PAGESIZE)),
          .stolen_ns = stolen_ns(times, cpus)};
}

void read_shared_memory(const std::string& root, model::HostUsage& usage) {
  struct statvfs space {};
  if (statvfs((root + "/dev/shm").c_str(), &space) != 0 || space.f_blocks == 0) return;
  usage.shm_bytes = space.f_blocks * space.f_frsize;
  usage.shm_free_bytes = space.f_bavail * space.f_frsize;
}

}  // namespace stoker::probe
