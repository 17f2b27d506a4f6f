#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/distributed/collectives.h"
#include "diagnose/faults/faults.h"
#include "diagnose/faults/standing.h"
#include "diagnose/host_load.h"
#include "diagnose/passes.h"

namespace stoker::diagnose {
namespace {

// With no other rank to tell by, it must outlast an upload or a request that times out.
constexpr Nanos kShortestLoneHang = 120 * kSecond;
constexpr double kCoresOfIdleJob = 0.1;
constexpr double kAtOneLine = 0.9;

const model::Process* lone_trainer(const model::Run& run) {
  const model::Process* found = nullptr;
  for (const model::Process& process : run.processes) {
    if (std::none_of(process.spans.begin(), process.spans.end(), is_update_span)) continue;
    if (found != nullptr || world_size_of(process) > 1) return nullptr;
    found = &process;
  }
  return found;
}

}  // namespace

std::optional<model::Finding> stuck_loop(const model::Run& run) {
  const model::Process* trainer = run.attached ? nullptr : lone_trainer(run);
  if (trainer == nullptr) return std::nullopt;
  const Nanos since = last_progress(run, *trainer);
  const Standing at = standing_since(since, run, *trainer);
  const bool sleeps =
      at.state == model::ThreadState::Asleep || at.state == model::ThreadState::WaitingForLock;
  if (at.silence < std::max(hang_threshold(run, at), run.hang_after ? 0 : kShortestLoneHang) ||
      !at.where || !sleeps || at.share_there < kAtOneLine || at.is_long_task)
    return std::nullopt;
  const bool waits_for_a_person = at.work == Work::Debug || contains(at.where->text, "input(") ||
                                  contains(at.where->text, ".show(");
  double cores = 0;
  for (const model::Process& process : run.processes)
    cores +=
        process_load(process, "", {since + at.silence / 2, since + at.silence}).cores.value_or(0);
  if (waits_for_a_person || cores > kCoresOfIdleJob) return std::nullopt;
  return model::Finding{
      .cause = "rank-stalled",
      .title = "The training loop stands still",
      .where = at.where,
      .evidence = {fmt::format("it has waited for {} at {}, and no process of the job is at work",
                               format_duration(to_seconds(at.silence)), describe_place(at))},
      .fixes = {{"See what this line waits for: a thread that died, a lock, or a connection with "
                 "no timeout."}},
      .severity = model::Severity::Problem};
}

}  // namespace stoker::diagnose
