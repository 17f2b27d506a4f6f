#include "base/pattern.h"
#include "rules/failures/failures.h"
#include "timeline/hook/import.h"
#include "timeline/host_load.h"

namespace stoker::rules {
namespace {

using timeline::Standing;

// A worker that cannot pass a batch on prints the error, drops the batch and carries on.
Finding lost_batch(const Run& run, const Note& error) {
  static const Pattern shared_memory(R"(shared memory|</torch_|No space left)");
  Finding finding = fault(Impact::Hang, Cause::ShmTooSmall);
  finding.show(Clue::WorkerSaid, shorten(error.text("message"), threshold::kLongestQuote));
  if (shared_memory.found_in(error.text("message"))) {
    show_shared_memory(finding, run);
    finding.advise(Advice::EnlargeSharedMemory);
    finding.advise(Advice::QueueFewerBatches, kChangesResults);
    return finding;
  }
  finding.cause = Cause::WorkerDeadlock;
  finding.take_form(Form::LostBatch);
  finding.advise(Advice::ReturnPlainValues);
  return finding;
}

Finding stuck_in_fetch(const Standing& worker) {
  Finding finding = fault(Impact::Hang, Cause::WorkerDeadlock);
  if (worker.state == ThreadState::WaitingForDisk) {
    finding = fault(Impact::Hang, Cause::SlowStorage, Form::StuckOnStorage);
    finding.advise(Advice::CheckFileSystem);
  } else if (worker.state == ThreadState::WaitingForLock) {
    finding.take_form(Form::StuckOnLock);
    finding.advise(Advice::MakeLocksInWorker);
  } else {
    finding.advise(Advice::GiveTimeout);
  }
  finding.where = worker.where;
  finding.show(Clue::WorkerStands, worker.pid, worker.place);
  return finding;
}

MaybeFinding examine_workers(const Run& run, const Process& trainer, Nanos since, Nanos hang) {
  MaybeFinding finding;
  for (const Process* worker : timeline::workers_of(run, trainer)) {
    if (worker->samples.empty() || worker->samples.back().time < since) continue;
    if (const Note* error = worker->last_note_on("handover_error")) return lost_batch(run, *error);
    const Standing at = timeline::standing_since(
        std::max(since, timeline::last_progress(run, *worker)), run, *worker);
    if (!at.is_fetching) continue;
    if (at.cores > threshold::kIdleCores || at.share_there < threshold::kStandsStill)
      return std::nullopt;
    // A sleep or a socket may well end by itself.
    const bool may_wake = at.state != ThreadState::WaitingForLock && !run.hang_after;
    if (!finding &&
        at.silence >= hang * (may_wake ? threshold::kLongerForSleep : threshold::kWorkerStandsFor))
      finding = stuck_in_fetch(at);
  }
  return finding;
}

const Process* lone_trainer(const Run& run) {
  const Process* found = nullptr;
  for (const Process& process : run.processes) {
    if (std::ranges::none_of(process.spans, timeline::is_update_span)) continue;
    if (found != nullptr || timeline::world_size_of(process) > 1) return nullptr;
    found = &process;
  }
  return found;
}

}  // namespace

MaybeFinding stuck_loader(const Run& run) {
  for (const Process& trainer : run.processes) {
    if (std::ranges::count(trainer.spans, SpanKind::WorkerStarted, &Span::kind) == 0) continue;
    const Nanos since = timeline::last_progress(run, trainer);
    const Standing waiting = timeline::standing_since(since, run, trainer);
    const Nanos hang = timeline::hang_threshold(run, waiting);
    MaybeFinding finding = waiting.work == Work::LoaderWait && waiting.silence >= hang
                               ? examine_workers(run, trainer, since, hang)
                               : std::nullopt;
    if (!finding) continue;
    if (!finding->where) finding->where = waiting.where;
    finding->show(Clue::WaitedForBatch, Seconds{to_seconds(waiting.silence)});
    finding->ranks = {timeline::rank_of(trainer).value_or(0)};
    return finding;
  }
  return std::nullopt;
}

MaybeFinding stuck_loop(const Run& run) {
  const Process* trainer = run.attached ? nullptr : lone_trainer(run);
  if (trainer == nullptr) return std::nullopt;
  const Nanos since = timeline::last_progress(run, *trainer);
  const Standing at = timeline::standing_since(since, run, *trainer);
  const bool sleeps = at.state == ThreadState::Asleep || at.state == ThreadState::WaitingForLock;
  const Nanos hang = std::max(timeline::hang_threshold(run, at),
                              run.hang_after ? 0 : threshold::kShortestLoneHang);
  if (at.silence < hang || !at.where || !sleeps || at.share_there < threshold::kAtOnePlace ||
      at.is_long_task)
    return std::nullopt;
  const bool waits_for_a_person =
      at.work == Work::Debug ||
      attribution::Program(run.sources).names_at(at.where->frame).call({"input", ".show"});
  double cores = 0;
  for (const Process& process : run.processes)
    cores += timeline::process_load(process, "", {since + at.silence / 2, since + at.silence})
                 .cores.value_or(0);
  if (waits_for_a_person || cores > 2 * threshold::kIdleCores) return std::nullopt;
  Finding finding = fault(Impact::Hang, Cause::RankStalled, Form::LoopStandsStill);
  finding.where = at.where;
  finding.show(Clue::NothingAtWork, Seconds{to_seconds(at.silence)}, at.place);
  finding.advise(Advice::SeeWhatItWaitsFor);
  return finding;
}

}  // namespace stoker::rules
