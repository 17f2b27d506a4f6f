#include <fmt/core.h>
#include <sys/resource.h>

#include "base/statistics.h"
#include "base/units.h"
#include "check/check.h"

namespace stoker::check {
namespace {

using model::Check;
using model::Fitness;

constexpr double kLoadedShare = 0.5;
constexpr double kLittleMemoryShare = 0.1;
constexpr double kSmallShmBytes = 1e9;
constexpr rlim_t kFewOpenFiles = 1024;

Check warn_if(bool is_poor, std::string topic, std::string text, const char* fix) {
  return {std::move(topic), is_poor ? Fitness::Warning : Fitness::Ok, std::move(text),
          is_poor ? fix : ""};
}

Check check_cpus(const model::HostUsage& usage) {
  const std::int64_t allowed = usage.allowed_cpus.value_or(0);
  if (usage.quota_millicores && *usage.quota_millicores < allowed * 1000) {
    return warn_if(
        true, "cpu",
        fmt::format("a quota allows {} cores, though {} are visible",
                    format_number(*usage.quota_millicores / 1000.0), count_of(allowed, "CPU")),
        "Size num_workers and OMP_NUM_THREADS by the quota: libraries count the visible CPUs.");
  }
  const bool is_narrowed = usage.possible_cpus > allowed;
  return warn_if(
      is_narrowed, "cpu",
      count_of(allowed, "CPU") + (is_narrowed ? fmt::format(" of {}, by this shell's affinity",
                                                            usage.possible_cpus.value_or(0))
                                              : ""),
      "If the others are yours too, start the job without taskset.");
}

}  // namespace

Checks check_host(const model::HostUsage& earlier, const model::HostUsage& later) {
  Checks checks = {check_cpus(later)};
  if (earlier.busy_ns && later.busy_ns) {
    const double cores = ratio(*later.busy_ns - *earlier.busy_ns, later.time - earlier.time);
    checks.push_back(warn_if(cores > kLoadedShare * later.allowed_cpus.value_or(1), "load",
                             fmt::format("{:.1f} cores are busy now", cores),
                             "`stoker top` shows who with."));
  }
  if (const model::Reading total =
          later.memory_limit_bytes ? later.memory_limit_bytes : later.memory_bytes;
      total && later.available_bytes) {
    checks.push_back(warn_if(
        *later.available_bytes < kLittleMemoryShare * *total, "memory",
        fmt::format("{} available of {}{}", format_bytes(*later.available_bytes),
                    format_bytes(*total), later.memory_limit_bytes ? ", the cgroup's limit" : ""),
        "Free some first."));
  }
  checks.push_back(warn_if(
      later.shm_free_bytes.value_or(0) < kSmallShmBytes, "/dev/shm",
      later.shm_bytes ? fmt::format("{} free of {}", format_bytes(later.shm_free_bytes.value_or(0)),
                                    format_bytes(*later.shm_bytes))
                      : "there is none",
      "A loader's workers pass batches through it: docker run --shm-size=8g, or --ipc=host."));
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    checks.push_back(warn_if(
        files.rlim_cur <= kFewOpenFiles, "open files", "up to " + format_number(files.rlim_cur),
        "Every tensor in flight from a worker takes one: raise it with ulimit -n."));
  }
  return checks;
}

}  // namespace stoker::check
