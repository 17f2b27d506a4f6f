#include "examine/examine.h"

#include <algorithm>

#include "diagnose/diagnose.h"
#include "diagnose/dumps/dump_diagnosis.h"
#include "diagnose/faults/faults.h"
#include "diagnose/inferred/inferred_spans.h"
#include "diagnose/logs/log_diagnosis.h"
#include "diagnose/traces/traced_job.h"
#include "examine/evidence.h"
#include "ingest/logs/log_reader.h"
#include "recording/reader.h"

namespace stoker::examine {
namespace {

using model::Diagnosis;

// What was known first stands, and the graver verdict is taken.
void add_faults(Diagnosis faults, std::optional<Diagnosis>& job) {
  if (!job) {
    job = std::move(faults);
    return;
  }
  const auto is_hang = [](const model::Finding& each) {
    return each.cause == "rank-stalled" || each.cause == "collective-mismatch";
  };
  for (model::Finding& finding : faults.findings) {
    const bool is_known =
        std::any_of(job->findings.begin(), job->findings.end(), [&](const model::Finding& each) {
          return each.cause == finding.cause || (is_hang(each) && is_hang(finding));
        });
    // Beside measured steps, a suspicion from a log is no more than a note.
    if (job->steps && faults.verdict == model::Verdict::Unknown)
      finding.severity = model::Severity::Note;
    if (!is_known) job->findings.push_back(std::move(finding));
  }
  model::sort_findings(job->findings);
  if (faults.verdict < job->verdict) {
    job->verdict = faults.verdict;
    job->reason = faults.reason;
    std::erase_if(job->findings,
                  [](const model::Finding& each) { return each.cause == "model-bound"; });
  }
  if (!job->job) job->job = faults.job;
  job->warnings.insert(job->warnings.end(), faults.warnings.begin(), faults.warnings.end());
}

// An exception that ended a watched job is explained as it would be in a log.
void explain_exception(std::optional<Diagnosis>& job) {
  if (job->verdict != model::Verdict::Failed || job->job->exception_text.empty()) return;
  model::Log log;
  ingest::read_messages(job->job->exception_text, log);
  Diagnosis faults = diagnose::diagnose_log(log);
  for (model::Finding& finding : faults.findings) finding.where = job->job->exception_at;
  faults.warnings.clear();
  add_faults(std::move(faults), job);
}

Diagnosis examine_all(const diagnose::Recordings& recordings, const std::vector<std::string>& paths,
                      const diagnose::Options& options) {
  std::optional<Diagnosis> job;
  if (recordings.count > 0) {
    job = diagnose::diagnose(recordings, options);
    explain_exception(job);
    if (job->verdict <= model::Verdict::Hung)
      recordings.visit(job->job->recording, [&](const model::Run& run) {
        diagnose::add_host_evidence(run, job->findings);
      });
  }
  Evidence evidence =
      gather(paths, options, job && job->steps ? std::optional(job->steps->mean_ms) : std::nullopt);
  if (!evidence.traces.empty()) {
    Diagnosis traced = diagnose::combine_traces(std::move(evidence.traces));
    if (job) {
      diagnose::add_trace(std::move(traced), *job);
    } else {
      job = std::move(traced);
    }
  }
  if (!evidence.dumps.empty()) add_faults(diagnose::diagnose_dumps(evidence.dumps), job);
  if (evidence.has_log || !job) add_faults(diagnose::diagnose_log(evidence.log), job);
  job->warnings.insert(job->warnings.end(), evidence.warnings.begin(), evidence.warnings.end());
  job->sources = paths;
  return std::move(*job);
}

}  // namespace

Diagnosis examine(const std::vector<std::string>& paths, const diagnose::Options& options,
                  const Amendment& amend) {
  const std::vector<std::string> files = find_recordings(paths);
  const diagnose::Recordings recordings{files.size(),
                                        [&](std::size_t i, const diagnose::RunVisitor& use) {
                                          model::Run run = recording::read(files[i]);
                                          if (run.attached) diagnose::infer_spans(run);
                                          if (amend) amend(files[i], run);
                                          use(run);
                                        }};
  return examine_all(recordings, paths, options);
}

}  // namespace stoker::examine
