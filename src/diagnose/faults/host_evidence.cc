#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/faults/faults.h"
#include "diagnose/gpu_load.h"

namespace stoker::diagnose {
namespace {

constexpr Nanos kJustBeforeTheEnd = 5 * kSecond;
constexpr double kLargeHolder = 0.1;

void name_memory_holders(const model::Run& run, model::Finding& finding) {
  for (const model::Process& process : run.processes) {
    if (process.last_note_on("exception") == nullptr) continue;
    const auto gpu = gpu_of(
        run, process, {std::max(run.start, run.last_seen - kJustBeforeTheEnd), run.last_seen + 1});
    if (!gpu) continue;
    for (const model::GpuHolder& holder : gpu->holders) {
      if (holder.bytes.value_or(0) < kLargeHolder * gpu->total_bytes.value_or(0) ||
          holder.pid == process.pid)
        continue;
      std::erase_if(finding.evidence, [&](const std::string& line) {
        return line.starts_with(fmt::format("process {} ", holder.pid));
      });
      finding.evidence.push_back(
          describe(holder) +
          (holder.is_ours.has_value() ? "" : ", and may be this job under the host's pid"));
      if (holder.is_ours == false && !contains(finding.fixes.front().summary, "other processes"))
        finding.fixes.insert(
            finding.fixes.begin(),
            {"Free the GPU of the other processes, or choose another with --gpus."});
    }
    return;
  }
}

std::optional<model::Finding> killed_for_memory(const model::Run& run) {
  const auto last = run.host_usage.rbegin();
  const auto earlier = std::find_if(last, run.host_usage.rend(), [&](const model::HostUsage& each) {
    return each.oom_kills && each.oom_kills < last->oom_kills &&
           each.time > last->time - 6 * kJustBeforeTheEnd;
  });
  if (earlier == run.host_usage.rend()) return std::nullopt;
  model::Finding finding{.cause = "memory-pressure",
                         .title = "The kernel killed part of the job for lack of memory",
                         .severity = model::Severity::Problem};
  finding.evidence.push_back(
      last->memory_limit_bytes ? "its cgroup allows " + format_bytes(*last->memory_limit_bytes)
                               : "the machine has " + format_bytes(last->memory_bytes.value_or(0)));
  std::pair<std::int64_t, int> largest;
  for (const model::Process& process : run.processes) {
    for (const model::ProcessUsage& usage : process.usage)
      largest = std::max(largest, {usage.resident_bytes.value_or(0), process.pid});
  }
  finding.evidence.push_back(fmt::format("the largest process, {}, was last seen at {}",
                                         largest.second, format_bytes(largest.first)));
  finding.fixes.push_back(
      {"Give the job more memory, or use less: fewer workers, no growing cache or list of losses, "
       "and the data "
       "set's index in NumPy arrays, since workers copy the Python objects that they read."});
  return finding;
}

}  // namespace

void add_host_evidence(const model::Run& run, std::vector<model::Finding>& findings) {
  if (run.host_usage.empty()) return;
  bool was_killed =
      run.ending && (run.ending->signal == SIGKILL || run.ending->exit_code == 128 + SIGKILL);
  for (model::Finding& finding : findings) {
    if (finding.cause == "gpu-out-of-memory") name_memory_holders(run, finding);
    was_killed |= finding.cause == "worker-died";
    if (finding.cause != "shm-too-small") continue;
    const auto measured = std::find_if(run.host_usage.rbegin(), run.host_usage.rend(),
                                       [](const auto& each) { return each.shm_bytes.has_value(); });
    if (measured != run.host_usage.rend())
      finding.evidence.push_back("/dev/shm holds " + format_bytes(measured->shm_bytes.value_or(0)));
  }
  // A launcher reports its rank's signal in words only.
  for (const model::Process& process : run.processes) {
    const model::Note* exception = process.last_note_on("exception");
    was_killed |= exception != nullptr && contains(exception->text("message"), "SIGKILL");
  }
  if (std::optional<model::Finding> killed = was_killed ? killed_for_memory(run) : std::nullopt) {
    std::erase_if(findings, [](const model::Finding& each) { return each.cause == "worker-died"; });
    findings.insert(findings.begin(), std::move(*killed));
  }
}

}  // namespace stoker::diagnose
