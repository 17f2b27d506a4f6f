#include "rules/failures/failures.h"
#include "base/pattern.h"
#include "diagnose/diagnose.h"

namespace stoker::diagnose {
namespace {

using namespace model;

bool is_error(const Message& message) {
  using enum MessageKind;
  const std::string type = message.value("type");
  if (message.kind == Traceback)
    return !type.empty() && !type.ends_with("Interrupt") && !type.ends_with("Exit");
  const auto errors = {CollectiveTimeout,
                       WatchdogStuck,
                       GlooTimeout,
                       MissedBarrier,
                       RendezvousTimeout,
                       NoInterface,
                       TorchOutOfMemory,
                       AllocatorFailed,
                       TensorOutOfMemory,
                       SharedMemoryFull,
                       WorkerBusError,
                       WorkerSignalled,
                       WorkerExited,
                       WorkerTimeout,
                       TooManyOpenFiles,
                       WorkerNotPicklable,
                       Crash};
  return std::ranges::count(errors, message.kind) > 0;
}

// What other ranks and the launcher raise once one rank has died.
bool is_consequence(const Message& traceback) {
  static const Pattern follows(
      R"(ChildFailed|Process(Raised|Exited)Exception|SignalException|CalledProcessError|Dist(Backend|Store|Network)Error)"
      R"(|Connection (closed|reset) by peer|/gloo/|NCCL|monitoredBarrier|BrokenPipe|EOFError|ConnectionRe)");
  return follows.found_in(traceback.value("type")) || follows.found_in(traceback.value("text"));
}

bool is_timeout(const Message& message) {
  return message.kind == MessageKind::CollectiveTimeout || message.kind == MessageKind::GlooTimeout;
}

// A rank that has timed out then fails in all sorts of ways.
bool follows_own_timeout(const Log& log, const Message& failure) {
  return std::ranges::any_of(log.messages, [&](const Message& each) {
    return is_timeout(each) && each.file == failure.file && each.line < failure.line &&
           (each.printed_by == failure.printed_by || failure.kind == MessageKind::Crash);
  });
}

// A rank that dies leaves the others to time out, and their messages may cut into its own.
bool breaks_off_at_timeout(const Log& log, const Message& traceback) {
  return traceback.kind == MessageKind::Traceback && traceback.value("type").empty() &&
         traceback.raised_at && std::ranges::any_of(log.messages, [&](const Message& each) {
           return is_timeout(each) && each.file == traceback.file && each.line >= traceback.line &&
                  each.line <= traceback.line + threshold::kMostLinesOfATraceback &&
                  (each.printed_by != traceback.printed_by || !each.printed_by);
         });
}

struct FirstFailure {
  const Message* message = nullptr;
  bool is_consequence = true;
};

// The first that is no consequence of another; failing that, the first.
FirstFailure first_failure(const Log& log) {
  FirstFailure first;
  int best = std::numeric_limits<int>::max();
  for (const Message& each : log.messages) {
    const bool is_raised = each.kind == MessageKind::Traceback || each.kind == MessageKind::Crash;
    if (!is_raised || !(is_error(each) || breaks_off_at_timeout(log, each))) continue;
    const bool follows = is_consequence(each) || follows_own_timeout(log, each);
    // Errors that the job caught and printed long before are not what ended it.
    const int order = each.lines_after >= threshold::kMostLinesAfterFirstError ? 3
                      : follows                                                ? 2
                                                                               : !is_error(each);
    if (order < best) std::tie(best, first) = std::pair(order, FirstFailure{&each, follows});
    if (best == 0) break;
  }
  return first;
}

// What was known first stands.
void add_faults(std::vector<Finding> faults, Diagnosis& job) {
  const auto kind_of = [](const Finding& each) {
    return each.cause == Cause::CollectiveMismatch ? Cause::RankStalled : each.cause;
  };
  std::erase_if(faults, [&](const Finding& each) {
    return std::ranges::count(job.findings, kind_of(each), kind_of) > 0;
  });
  for (Finding& fault : faults) {
    // Beside measured steps, a suspicion from a log is no more than a note.
    if (job.steps && fault.impact == Impact::Suspicion) fault.impact = Impact::Note;
    job.findings.push_back(std::move(fault));
  }
  sort_findings(job.findings);
}

std::vector<Finding> fatal_errors(const rules::Remains& remains, bool one_rank_raised,
                                  Diagnosis& job) {
  std::vector<Finding> errors;
  if (auto killed = rules::killed_for_memory(remains)) return {std::move(*killed)};
  for (const auto rule : {rules::gpu_out_of_memory, rules::dead_worker, rules::no_interface}) {
    if (auto finding = rule(remains)) errors.push_back(std::move(*finding));
  }
  auto wait = rules::missed_rendezvous(remains);
  if (!wait) wait = rules::collective_timeout(remains);
  if (wait && !one_rank_raised && errors.empty()) return {std::move(*wait)};
  if (wait) job.warnings.emplace_back(Notice::OthersTimedOut);
  return errors;
}

}  // namespace

void add_log(const Log& log, const Run* run, Diagnosis& job) {
  const rules::Remains remains{log, run};
  const bool died = run != nullptr || std::ranges::any_of(log.messages, [](const Message& each) {
                      return is_error(each) && each.lines_after <= threshold::kMostLinesAfterDeath;
                    });
  const auto [exception, follows] = died && run == nullptr ? first_failure(log) : FirstFailure{};
  const bool one_rank_raised = !follows;
  for (const std::string& warning : log.warnings)
    job.warnings.emplace_back(Notice::Problem, warning);
  std::vector<Finding> found = fatal_errors(remains, one_rank_raised, job);
  for (Finding& error : found) {
    if (run != nullptr) error.where = job.job->exception_at;
    if (died) continue;
    error.impact = Impact::Note;
    error.show(Clue::Survived);
  }
  if (one_rank_raised && !found.empty()) found.front().where = exception->raised_at;
  for (const auto rule : {rules::logged_cpu_fallback, rules::slow_transport, rules::placed_on_cpu,
                          rules::retracing, rules::surplus_workers}) {
    if (auto finding = rule(remains)) found.push_back(std::move(*finding));
  }
  const bool shows_exception = one_rank_raised || (exception != nullptr && found.empty());
  if (died && (exception != nullptr || !found.empty()) && !job.failure)
    job.failure = {Notice::LogEndsInError, shows_exception ? exception->printed_by : std::nullopt};
  if (shows_exception && !job.job) {
    const std::string type = exception->value("type");
    const std::string text = exception->value("text");
    job.job = {.exception = type + (type.empty() || text.empty() ? "" : ": ") + text,
               .exception_at = exception->raised_at};
    if (job.job->exception.empty()) job.warnings.emplace_back(Notice::TracebackBreaksOff);
  }
  if (!job.steps && job.not_measured.empty()) job.not_measured.emplace_back(Gap::StepsInLog);
  add_faults(std::move(found), job);
}

void add_dumps(const std::vector<FlightDump>& dumps, Diagnosis& job) {
  add_faults(rules::stuck_collectives(dumps), job);
  if (job.steps || !job.not_measured.empty()) return;
  job.rank_count = static_cast<int>(dumps.size());
  job.not_measured.emplace_back(Gap::StepsInDump);
  const auto any = [&](std::vector<Collective> FlightDump::*list) {
    return std::ranges::any_of(dumps,
                               [&](const FlightDump& dump) { return !(dump.*list).empty(); });
  };
  job.doubts.emplace_back(any(&FlightDump::unfinished)    ? Notice::OnlySendsUnfinished
                          : any(&FlightDump::unconfirmed) ? Notice::CompletionUnknown
                                                          : Notice::AllCompleted);
}

}  // namespace stoker::diagnose
