#include "diagnose/run_findings.h"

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
#include "diagnose/verdict.h"

namespace stoker::diagnose {
namespace {

using model::Diagnosis;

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

// The shortest is the one that will fire.
std::optional<double> collective_timeout_of(const model::Run& run) {
  std::optional<double> shortest;
  for (const model::Process& process : run.processes) {
    for (const model::Note* group : process.notes_on("process_group")) {
      if (const auto ms = group->integer("timeout_ms"))
        shortest = std::min(shortest.value_or(*ms / 1e3), *ms / 1e3);
    }
  }
  return shortest;
}

}  // namespace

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

RunFindings examine_run(const model::Run& run, const Options& options, bool in_full) {
  RunFindings found{.job = summarise_job(run),
                    .counters = run.counters,
                    .collective_timeout_s = collective_timeout_of(run),
                    .attached = run.attached};
  for (Training& trainer : find_trainers(run)) {
    found.steps_seen = std::max(found.steps_seen, trainer.steps.ends.size());
    if (trainer.steady.steps == 0) continue;
    measure(trainer);
    Diagnosis rank = judge(trainer);
    rank.rank = rank_of(trainer.process, static_cast<int>(found.ranks.size()));
    if (in_full) {
      add_forecasts(trainer, options, rank);
      rank.charts = draw_charts(trainer);
      if (options.wants_timeline)
        rank.charts.tracks = draw_tracks(trainer, fmt::format("rank {}", rank.rank));
    }
    DataOrder order = data_order_of(trainer, rank.rank);
    found.ranks.push_back({std::move(rank), time_collectives(trainer), std::move(order)});
  }
  if (found.ranks.empty())
    found.without_steps = without_steady_state(run, found.steps_seen, options.state);
  found.standings = standings_of_ranks(run);
  found.hang = stuck_loader(run);
  if (!found.hang) found.hang = stuck_loop(run);
  return found;
}

}  // namespace stoker::diagnose
