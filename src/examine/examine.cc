#include "examine/examine.h"

#include <algorithm>

#include "diagnose/diagnose.h"
#include "examine/evidence.h"
#include "ingest/logs/log_reader.h"
#include "recording/reader.h"
#include "timeline/samples/inferred_spans.h"

namespace stoker::examine {
namespace {

using model::Diagnosis;

// An exception that ended a watched job is explained as it would be in a log.
void explain_failure(const diagnose::Recordings& recordings, Diagnosis& job) {
  model::Log log;
  ingest::read_messages(job.job->exception_text, log);
  log.warnings.clear();
  recordings.visit(job.job->recording,
                   [&](const model::Run& run) { diagnose::add_log(log, &run, job); });
}

Diagnosis examine_all(const diagnose::Recordings& recordings, const std::vector<std::string>& paths,
                      const diagnose::Options& options) {
  Diagnosis job =
      recordings.count > 0 ? diagnose::diagnose_recordings(recordings, options) : Diagnosis{};
  if (job.failure) explain_failure(recordings, job);
  Evidence evidence =
      gather(paths, options, job.steps ? std::optional(job.steps->mean_ms) : std::nullopt);
  if (!evidence.traces.empty() && recordings.count > 0) {
    diagnose::add_trace(diagnose::combine_traces(std::move(evidence.traces)), job);
  } else if (!evidence.traces.empty()) {
    job = diagnose::combine_traces(std::move(evidence.traces));
  }
  if (!evidence.dumps.empty()) diagnose::add_dumps(evidence.dumps, job);
  if (evidence.has_log) diagnose::add_log(evidence.log, nullptr, job);
  for (const std::string& warning : evidence.warnings)
    job.warnings.emplace_back(model::Notice::Problem, warning);
  job.sources = paths;
  diagnose::conclude(job);
  return job;
}

}  // namespace

Diagnosis examine(const std::vector<std::string>& paths, const diagnose::Options& options,
                  const Amendment& amend) {
  const std::vector<std::string> files = find_recordings(paths);
  const diagnose::Recordings recordings{files.size(),
                                        [&](std::size_t i, const diagnose::RunVisitor& use) {
                                          model::Run run = recording::read(files[i]);
                                          if (run.attached) timeline::infer_spans(run);
                                          if (amend) amend(files[i], run);
                                          use(run);
                                        }};
  return examine_all(recordings, paths, options);
}

}  // namespace stoker::examine
