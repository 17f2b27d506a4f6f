#include "probe/cgroup.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "probe/procfs.h"

namespace stoker::probe {
namespace {

bool lists(std::string_view comma_list, std::string_view controller) {
  const std::vector<std::string_view> names = split(comma_list, ',');
  return std::find(names.begin(), names.end(), controller) != names.end();
}

struct Membership {
  bool version1 = false;
  std::string path;
};

// Where both versions are mounted, a controller belongs to v1.
std::optional<Membership> membership_in(std::string_view cgroup_file, std::string_view controller) {
  std::optional<Membership> found;
  for (const std::string_view line : split(cgroup_file, '\n')) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() < 3) continue;
    const std::string path(line.substr(parts[0].size() + parts[1].size() + 2));
    if (lists(parts[1], controller)) return Membership{true, path};
    if (parts[1].empty()) found = Membership{false, path};
  }
  return found;
}

model::Reading quota_millicores(const std::string& folder) {
  const std::optional<std::string> version2 = read_file(folder + "/cpu.max");
  const std::string text = version2 ? *version2
                                    : read_file(folder + "/cpu.cfs_quota_us").value_or("") +
                                          read_file(folder + "/cpu.cfs_period_us").value_or("");
  const std::vector<std::string_view> parts = words(text);
  if (parts.size() != 2) return std::nullopt;
  const long long quota = parse_integer(parts[0]).value_or(-1);
  const long long period = parse_integer(parts[1]).value_or(-1);
  return quota > 0 && period > 0 ? model::Reading(quota * 1000 / period) : std::nullopt;
}

model::Reading throttled_ns(const std::string& folder) {
  const std::string stat = read_file(folder + "/cpu.stat").value_or("");
  if (const auto micros = keyed_value(stat, "throttled_usec")) return *micros * kMicrosecond;
  return keyed_value(stat, "throttled_time");
}

// The first of the two versions' files that exists.
std::string either(const std::string& folder, const char* version2, const char* version1) {
  const std::optional<std::string> text = read_file(folder + "/" + version2);
  return text ? *text : read_file(folder + "/" + version1).value_or("");
}

}  // namespace

std::vector<std::string> cgroup_folders(const std::string& root, int pid,
                                        std::string_view controller) {
  const std::string process = process_folder(root, pid);
  const auto membership = membership_in(read_file(process + "/cgroup").value_or(""), controller);
  if (!membership) return {};
  const std::string mounts = read_file(process + "/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = words(line);
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool wanted = membership->version1 ? type == "cgroup" && lists(fields.back(), controller)
                                             : type == "cgroup2";
    // A container mounts only its own part of the tree.
    const std::string_view mounted = fields[3] == "/" ? "" : fields[3];
    if (!wanted || !membership->path.starts_with(mounted)) continue;

    const std::string top = root + std::string(fields[4]);
    std::vector<std::string> folders;
    for (std::string below = membership->path.substr(mounted.size());
         below.size() > 1 && below.front() == '/'; below.resize(below.rfind('/'))) {
      folders.push_back(top + below);
    }
    folders.push_back(top);
    return folders;
  }
  return {};
}

MemoryLimit read_memory_limit(const std::vector<std::string>& folders) {
  constexpr std::int64_t kNoLimit = std::int64_t{1} << 60;
  MemoryLimit tightest;
  for (const std::string& folder : folders) {
    if (!tightest.oom_kills)
      tightest.oom_kills =
          keyed_value(either(folder, "memory.events", "memory.oom_control"), "oom_kill");
    const auto limit =
        parse_integer<std::int64_t>(trim(either(folder, "memory.max", "memory.limit_in_bytes")));
    if (!limit || *limit >= tightest.bytes.value_or(kNoLimit)) continue;
    tightest.bytes = limit;
    // The page cache counts as used, and can be given back.
    const std::string stat = read_file(folder + "/memory.stat").value_or("");
    const model::Reading anonymous =
        contains(stat, "total_rss") ? keyed_value(stat, "total_rss") : keyed_value(stat, "anon");
    if (anonymous)
      tightest.available_bytes =
          std::max<std::int64_t>(*limit - *anonymous - keyed_value(stat, "shmem").value_or(0), 0);
  }
  return tightest;
}

void add_limits(const std::vector<std::string>& cpu_folders,
                const std::vector<std::string>& memory_folders, model::HostUsage& usage) {
  const CpuQuota quota = read_cpu_quota(cpu_folders);
  const MemoryLimit memory = read_memory_limit(memory_folders);
  usage.quota_millicores = quota.millicores;
  usage.throttled_ns = quota.throttled_ns;
  if (memory.oom_kills) usage.oom_kills = memory.oom_kills;
  if (!memory.bytes || memory.bytes >= usage.memory_bytes) return;
  usage.memory_limit_bytes = memory.bytes;
  if (memory.available_bytes)
    usage.available_bytes = std::min(usage.available_bytes, memory.available_bytes);
}

CpuQuota read_cpu_quota(const std::vector<std::string>& folders) {
  CpuQuota tightest;
  for (const std::string& folder : folders) {
    const model::Reading millicores = quota_millicores(folder);
    if (millicores && (!tightest.millicores || *millicores < *tightest.millicores)) {
      tightest = {millicores, throttled_ns(folder)};
    }
  }
  return tightest;
}

}  // namespace stoker::probe
