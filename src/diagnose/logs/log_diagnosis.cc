#include "diagnose/logs/log_diagnosis.h"

#include <algorithm>

#include "base/pattern.h"
#include "diagnose/logs/log_rules.h"

namespace stoker::diagnose {
namespace {

// A job that goes on for longer than this after its last error has survived it.
constexpr std::int64_t kMostLinesAfterDeath = 400;

bool is_error(const model::Message& message) {
  using Kind = model::MessageKind;
  switch (message.kind) {
    case Kind::Traceback:
      return !message.value("type").empty() && !message.value("type").ends_with("Interrupt") &&
             !message.value("type").ends_with("Exit");
    case Kind::CollectiveTimeout:
    case Kind::WatchdogStuck:
    case Kind::GlooTimeout:
    case Kind::MissedBarrier:
    case Kind::RendezvousTimeout:
    case Kind::NoInterface:
    case Kind::TorchOutOfMemory:
    case Kind::AllocatorFailed:
    case Kind::TensorOutOfMemory:
    case Kind::SharedMemoryFull:
    case Kind::WorkerBusError:
    case Kind::WorkerSignalled:
    case Kind::WorkerExited:
    case Kind::WorkerTimeout:
    case Kind::TooManyOpenFiles:
    case Kind::WorkerNotPicklable: return true;
    default: return false;
  }
}

// What other ranks and the launcher raise once one rank has died.
bool is_consequence(const model::Message& traceback) {
  static const Pattern follows(
      R"(ChildFailed|Process(Raised|Exited)Exception|SignalException|CalledProcessError|Dist(Backend|Store|Network)Error)"
      R"(|Connection (closed|reset) by peer|/gloo/|NCCL|monitoredBarrier|BrokenPipe|EOFError|ConnectionRe)");
  return follows.found_in(traceback.value("type")) || follows.found_in(traceback.value("text"));
}

// The first exception that is no consequence of another; failing that, the first.
const model::Message* root_exception(const model::Log& log) {
  std::vector<const model::Message*> raised = log.of(model::MessageKind::Traceback);
  std::erase_if(raised, [](const model::Message* each) { return !is_error(*each); });
  if (raised.empty()) return nullptr;
  // Errors that the job caught and printed long before are not what ended it.
  const auto is_recent = [](const model::Message* each) {
    return each->lines_after < 10 * kMostLinesAfterDeath;
  };
  auto root = std::find_if(raised.begin(), raised.end(),
                           [&](auto* each) { return is_recent(each) && !is_consequence(*each); });
  if (root == raised.end()) root = std::find_if(raised.begin(), raised.end(), is_recent);
  return root == raised.end() ? raised.front() : *root;
}

}  // namespace

model::Diagnosis diagnose_log(const model::Log& log) {
  using namespace logs;
  model::Diagnosis diagnosis{.warnings = log.warnings};
  const bool died =
      std::any_of(log.messages.begin(), log.messages.end(), [](const model::Message& each) {
        return is_error(each) && each.lines_after <= kMostLinesAfterDeath;
      });
  const model::Message* exception = died ? root_exception(log) : nullptr;
  const bool one_rank_raised = exception != nullptr && !is_consequence(*exception);

  for (const auto rule :
       {gpu_out_of_memory, dead_worker, no_interface, missed_rendezvous, collective_timeout}) {
    MaybeFinding finding = rule(log);
    if (!finding) continue;
    const bool is_a_wait = rule == missed_rendezvous || rule == collective_timeout;
    if (is_a_wait && (one_rank_raised || !diagnosis.findings.empty())) {
      diagnosis.warnings.emplace_back("other ranks then timed out waiting for the one that failed");
      break;
    }
    if (!died) finding->evidence.emplace_back("the log goes on after this, so the job survived it");
    if (!died) finding->severity = model::Severity::Note;
    if (one_rank_raised && diagnosis.findings.empty()) finding->where = exception->raised_at;
    diagnosis.findings.push_back(std::move(*finding));
  }
  for (const auto rule :
       {cpu_fallback, slow_transport, placed_on_cpu, retracing, surplus_workers}) {
    if (MaybeFinding finding = rule(log)) diagnosis.findings.push_back(std::move(*finding));
  }
  model::sort_findings(diagnosis.findings);

  if (died && (exception != nullptr || !diagnosis.findings.empty())) {
    diagnosis.verdict = model::Verdict::Failed;
    diagnosis.reason = "the log ends in an error";
  } else if (!diagnosis.findings.empty() && diagnosis.findings.front().cause == "cpu-fallback") {
    diagnosis.verdict = model::Verdict::Slow;
  } else {
    diagnosis.reason = diagnosis.findings.empty()
                           ? "the log shows no fault that Stoker knows, and says nothing of speed"
                           : "a log cannot show what this costs; `stoker run` measures it";
  }
  if (exception != nullptr && (one_rank_raised || diagnosis.findings.empty())) {
    const std::string text = exception->value("text");
    diagnosis.job = {.exception = exception->value("type") + (text.empty() ? "" : ": " + text),
                     .exception_at = exception->raised_at};
    if (exception->printed_by)
      diagnosis.reason += " on rank " + std::to_string(*exception->printed_by);
  }
  diagnosis.not_measured.push_back({"steps", "a log does not time them"});
  return diagnosis;
}

}  // namespace stoker::diagnose
