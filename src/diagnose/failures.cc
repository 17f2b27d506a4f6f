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
  const auto errors = {CollectiveTimeout, WatchdogStuck,    GlooTimeout,      MissedBarrier,
                       RendezvousTimeout, NoInterface,      TorchOutOfMemory, AllocatorFailed,
                       TensorOutOfMemory, SharedMemoryFull, WorkerBusError,   WorkerSignalled,
                       WorkerExited,      WorkerTimeout,    TooManyOpenFiles, WorkerNotPicklable};
  return std::ranges::count(errors, message.kind) > 0;
}

// What other ranks and the launcher raise once one rank has died.
bool is_consequence(const Message& traceback) {
  static const Pattern follows(
      R"(ChildFailed|Process(Raised|Exited)Exception|SignalException|CalledProcessError|Dist(Backend|Store|Network)Error)"
      R"(|Connection (closed|reset) by peer|/gloo/|NCCL|monitoredBarrier|BrokenPipe|EOFError|ConnectionRe)");
  return follows.found_in(traceback.value("type")) || follows.found_in(traceback.value("text"));
}

// The first exception that is no consequence of another; failing that, the first.
const Message* root_exception(const Log& log) {
  std::vector<const Message*> raised = log.of(MessageKind::Traceback);
  std::erase_if(raised, [](const Message* each) { return !is_error(*each); });
  // Errors that the job caught and printed long before are not what ended it.
  const auto root = std::ranges::min_element(raised, {}, [](const Message* each) {
    return each->lines_after >= threshold::kMostLinesAfterFirstError
               ? 2
               : static_cast<int>(is_consequence(*each));
  });
  return root == raised.end() ? nullptr : *root;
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
  const Message* exception = died && run == nullptr ? root_exception(log) : nullptr;
  const bool one_rank_raised = exception != nullptr && !is_consequence(*exception);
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
    const std::string text = exception->value("text");
    job.job = {.exception = exception->value("type") + (text.empty() ? "" : ": " + text),
               .exception_at = exception->raised_at};
  }
  if (!job.steps && job.not_measured.empty()) job.not_measured.emplace_back(Gap::StepsInLog);
  add_faults(std::move(found), job);
}

void add_dumps(const std::vector<FlightDump>& dumps, Diagnosis& job) {
  add_faults(rules::stuck_collectives(dumps), job);
  if (job.steps || !job.not_measured.empty()) return;
  job.rank_count = static_cast<int>(dumps.size());
  job.not_measured.emplace_back(Gap::StepsInDump);
  job.doubts.emplace_back(
      std::ranges::all_of(dumps, [](const FlightDump& dump) { return dump.unfinished.empty(); })
          ? Notice::AllCompleted
          : Notice::OnlySendsUnfinished);
}

}  // namespace stoker::diagnose
