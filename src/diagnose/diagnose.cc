#include "diagnose/diagnose.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "diagnose/charts/charts.h"
#include "diagnose/faults/faults.h"
#include "diagnose/forecasts/forecasts.h"
#include "diagnose/gpu_load.h"
#include "diagnose/host_load.h"
#include "diagnose/outcome.h"
#include "diagnose/ranks.h"
#include "diagnose/thresholds.h"
#include "diagnose/verdict.h"

namespace stoker::diagnose {
namespace {

using model::Diagnosis;
using model::Finding;
using model::Verdict;

// The processes that train. A script may run several in turn, such as one that prepares the data
// with a loader: the one that learns for longest is chosen, with those that ran beside it.
std::vector<Training> find_trainers(const model::Run& run) {
  std::set<std::int64_t> workers;
  for (const model::Process& process : run.processes) {
    for (const model::Span& span : process.spans) {
      if (span.kind == model::SpanKind::WorkerStarted) workers.insert(span.count);
    }
  }
  std::vector<Training> candidates;
  for (const model::Process& process : run.processes) {
    if (workers.contains(process.pid) && (run.attached || process.notes_on("trainer").empty()))
      continue;
    Steps steps = find_steps(process);
    if (steps.ends.empty()) continue;
    const SteadyState steady = find_steady_state(run, process, steps);
    candidates.push_back({run, process, std::move(steps), steady});
  }
  if (candidates.empty()) return {};
  const auto weight = [](const Training& t) {
    return std::pair(t.steps.learns, t.steady.window.length());
  };
  const Training& main =
      *std::max_element(candidates.begin(), candidates.end(),
                        [&](const auto& a, const auto& b) { return weight(a) < weight(b); });
  const Interval time{main.steps.first_start, main.steps.ends.back() + 1};
  const bool learns = main.steps.learns;
  std::vector<Training> trainers;
  for (Training& each : candidates) {
    const Interval own{each.steps.first_start, each.steps.ends.back() + 1};
    if (each.steps.learns == learns && own.within(time).length() > 0)
      trainers.push_back(std::move(each));
  }
  for (Training& trainer : trainers) trainer.trainers_on_host = static_cast<int>(trainers.size());
  return trainers;
}

int rank_of(const model::Process& process, int otherwise) {
  const model::Note* note = process.last_note_on("trainer");
  return static_cast<int>(note == nullptr ? otherwise : note->integer("rank").value_or(otherwise));
}

// What /proc, the cgroup and NVML show, which needs no right to read the job's memory.
void describe_from_outside(const model::Run& run, Diagnosis& diagnosis) {
  const Interval window{run.start, run.last_seen + 1};
  diagnosis.host = host_load(run, window);
  diagnosis.gpus = gpu_loads(run, window);
  for (const model::Process& process : run.processes)
    diagnosis.processes.push_back(process_load(process, process.name, window));
}

void add_hang(const std::vector<model::Run>& runs, Diagnosis& diagnosis) {
  for (const model::Run& run : runs) {
    const bool ended_by_itself = run.ending && run.ending->exit_code == 0 &&
                                 !run.ending->interrupted && !run.ending->stopped_by_stoker;
    std::optional<Finding> hang = ended_by_itself ? std::nullopt : stuck_loader(run);
    if (!hang) continue;
    std::erase_if(diagnosis.findings,
                  [](const Finding& finding) { return finding.cause == "model-bound"; });
    diagnosis.findings.insert(diagnosis.findings.begin(), std::move(*hang));
    diagnosis.verdict = Verdict::Hung;
    diagnosis.reason = "the job has stopped making progress";
    diagnosis.hot_lines.clear();
    return;
  }
}

Diagnosis without_steady_state(const model::Run& run, std::size_t steps_seen, JobState state) {
  Diagnosis diagnosis{.hot_lines = hot_lines(run)};
  diagnosis.reason = steps_seen == 0
                         ? explain_no_steps(run, state == JobState::Running)
                         : fmt::format("{} is too little to judge by; let the job run longer",
                                       count_of(steps_seen, "step"));
  diagnosis.not_measured.push_back({"steps", diagnosis.reason});
  if (run.attached) describe_from_outside(run, diagnosis);
  for (const model::Process& process : run.processes) {
    if (process.sampler_problem.empty()) continue;
    diagnosis.not_measured.push_back({"source lines", process.sampler_problem});
    diagnosis.warnings.push_back("no source lines: " + process.sampler_problem);
    break;
  }
  return diagnosis;
}

void add_outcome(const std::vector<model::Run>& runs, JobState state, Diagnosis& diagnosis) {
  for (const model::Run& run : runs) {
    for (const auto& [name, value] : run.counters) diagnosis.counters[name] += value;
    model::JobSummary job = summarise_job(run);
    const std::string failure = describe_failure(job);
    if (failure.empty()) job.exception.clear();
    if (diagnosis.verdict == Verdict::Failed || (diagnosis.job && failure.empty())) continue;
    diagnosis.job = std::move(job);
    if (failure.empty()) continue;
    diagnosis.verdict = Verdict::Failed;
    diagnosis.reason = failure;
    std::erase_if(diagnosis.findings,
                  [](const Finding& finding) { return finding.cause == "model-bound"; });
  }
  if (state == JobState::Running) {
    diagnosis.warnings.emplace_back("this is the job so far; it goes on");
  } else if (!diagnosis.job->ending && !runs.front().attached) {
    diagnosis.warnings.emplace_back(
        "the recording has no end: the job is still running, or Stoker was killed");
  }
}

}  // namespace

Diagnosis diagnose(const std::vector<model::Run>& runs, const Options& options) {
  std::vector<Diagnosis> ranks;
  std::size_t steps_seen = 0;
  for (const model::Run& run : runs) {
    for (Training& trainer : find_trainers(run)) {
      steps_seen = std::max(steps_seen, trainer.steps.ends.size());
      if (trainer.steady.steps == 0) continue;
      measure(trainer);
      Diagnosis& rank = ranks.emplace_back(judge(trainer));
      rank.rank = rank_of(trainer.process, static_cast<int>(ranks.size()) - 1);
      add_forecasts(trainer, options, rank);
      rank.charts = draw_charts(trainer);
      if (options.wants_timeline)
        rank.charts.tracks = draw_tracks(trainer, fmt::format("rank {}", rank.rank));
    }
  }
  Diagnosis diagnosis = ranks.empty()
                            ? without_steady_state(runs.front(), steps_seen, options.state)
                            : combine_ranks(std::move(ranks));
  if (diagnosis.rank_count > 1) {
    diagnosis.not_measured.push_back(
        {"communication", "a rank's wait for the others is counted in its backward pass"});
  }
  forecast_for_job(diagnosis);
  add_hang(runs, diagnosis);
  add_outcome(runs, options.state, diagnosis);
  return diagnosis;
}

Nanos steady_time(const model::Run& run) {
  Nanos longest = 0;
  for (const Training& trainer : find_trainers(run)) {
    const model::Note* trace = trainer.process.last_note_on("trace");
    if (trace != nullptr && trace->text("state") == "wanted") return 0;
    const Nanos length = trainer.steady.window.length();
    const bool enough_steps =
        trainer.steady.steps >=
        (length >= threshold::kLongWindow ? threshold::kFewestLongSteps : threshold::kFewestSteps);
    if (enough_steps) longest = std::max(longest, length);
  }
  return longest > 0 ? longest : unhooked_working_time(run);
}

}  // namespace stoker::diagnose
