#include <fmt/core.h>

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/faults/faults.h"
#include "diagnose/faults/standing.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::Finding;
using model::ThreadState;

constexpr double kIdleCores = 0.05;
constexpr Nanos kLongerForSleep = 4;

Finding fault(std::string cause, std::string title, std::string fix) {
  return {.cause = std::move(cause),
          .title = std::move(title),
          .fixes = {{std::move(fix)}},
          .severity = model::Severity::Problem};
}

// A worker that cannot pass a batch on prints the error, drops the batch and carries on.
Finding lost_batch(const model::Note& error) {
  static const Pattern shared_memory(R"(shared memory|</torch_|No space left)");
  const std::string message = error.text("message");
  Finding finding = shared_memory.found_in(message)
                        ? fault("shm-too-small", "The loader's workers ran out of shared memory",
                                "Enlarge /dev/shm (docker run --shm-size=8g), or lower the batch "
                                "size, prefetch_factor or num_workers.")
                        : fault("worker-deadlock", "A worker could not pass its batch on",
                                "Return only tensors, arrays and plain values that can be pickled; "
                                "if files ran out, raise ulimit -n.");
  finding.evidence.push_back("a worker said: " + shorten(message, 160));
  return finding;
}

Finding stuck_in_fetch(const Standing& worker) {
  Finding finding =
      worker.state == ThreadState::WaitingForDisk
          ? fault("slow-storage", "A loader's worker is stuck on storage",
                  "Check that the file system answers; dmesg shows a server that does not.")
      : worker.state == ThreadState::WaitingForLock
          ? fault("worker-deadlock", "A loader's worker waits for a lock that no one will release",
                  "A forked worker inherits locks, clients and thread pools in whatever state they "
                  "were: make them in the worker, "
                  "or pass multiprocessing_context=\"spawn\".")
          : fault("worker-deadlock", "A loader's worker is stuck",
                  "Give this call a timeout, and open connections in the worker, not before the "
                  "fork.");
  finding.where = worker.where;
  finding.evidence.push_back(
      fmt::format("worker {} stands at {}", worker.pid, describe_place(worker)));
  return finding;
}

std::optional<Finding> examine_workers(const model::Run& run, const model::Process& trainer,
                                       Nanos since, const Standing& waiting) {
  std::optional<Finding> finding;
  for (const model::Span& span : trainer.spans) {
    const model::Process* worker = span.kind == model::SpanKind::WorkerStarted
                                       ? run.process(static_cast<int>(span.count))
                                       : nullptr;
    if (worker == nullptr || worker->samples.empty() || worker->samples.back().time < since)
      continue;
    if (const model::Note* error = worker->last_note_on("handover_error"))
      return lost_batch(*error);
    const Standing standing =
        standing_since(std::max(since, last_progress(run, *worker)), run, *worker);
    if (!standing.is_fetching) continue;
    if (standing.cores > kIdleCores || standing.share_there < threshold::kStandsStill)
      return std::nullopt;
    // A sleep or a socket may well end by itself.
    const bool may_wake = standing.state != ThreadState::WaitingForLock && !run.hang_after;
    if (!finding &&
        standing.silence >= hang_threshold(run, waiting) * (may_wake ? kLongerForSleep : 1) * 3 / 4)
      finding = stuck_in_fetch(standing);
  }
  return finding;
}

}  // namespace

std::optional<Finding> stuck_loader(const model::Run& run) {
  for (const model::Process& trainer : run.processes) {
    const auto starts_worker = [](const model::Span& span) {
      return span.kind == model::SpanKind::WorkerStarted;
    };
    if (std::none_of(trainer.spans.begin(), trainer.spans.end(), starts_worker)) continue;
    const Nanos since = last_progress(run, trainer);
    const Standing waiting = standing_since(since, run, trainer);
    if (waiting.work != Work::LoaderWait || waiting.silence < hang_threshold(run, waiting))
      continue;
    std::optional<Finding> finding = examine_workers(run, trainer, since, waiting);
    if (!finding) continue;
    if (!finding->where) finding->where = waiting.where;
    finding->evidence.push_back(fmt::format("the loop has waited {} for a batch",
                                            format_duration(to_seconds(waiting.silence))));
    const model::Note* note = trainer.last_note_on("trainer");
    finding->ranks = {static_cast<int>(note == nullptr ? 0 : note->integer("rank").value_or(0))};
    return finding;
  }
  return std::nullopt;
}

}  // namespace stoker::diagnose
