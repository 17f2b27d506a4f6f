#include "diagnose/diagnose.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "diagnose/forecasts/forecasts.h"
#include "diagnose/outcome.h"
#include "diagnose/ranks.h"
#include "diagnose/run_findings.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::Diagnosis;
using model::Finding;
using model::Verdict;
using Runs = std::vector<RunFindings>;

constexpr std::size_t kMostRunsInFull = 16;
constexpr std::size_t kHeatMapColumns = 80;

// Ranks end together, so their rows are aligned at the last step.
std::vector<model::RankRow> heat_map_of(const std::vector<CollectiveTime>& times,
                                        const std::vector<Diagnosis>& ranks) {
  std::size_t steps = times.front().own_ms.size();
  for (const CollectiveTime& time : times) steps = std::min(steps, time.own_ms.size());
  if (steps == 0 || ranks.size() < 2) return {};
  const std::size_t together = (steps + kHeatMapColumns - 1) / kHeatMapColumns;
  std::vector<model::RankRow> rows;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    model::RankRow& row = rows.emplace_back(model::RankRow{
        ranks[i].rank, static_cast<int>(together), std::vector<double>(steps / together)});
    const auto first = times[i].own_ms.end() - row.ms.size() * together;
    for (std::size_t step = 0; step < row.ms.size() * together; ++step)
      row.ms[step / together] += first[step] / together;
  }
  return rows;
}

void add_faults(std::vector<Finding> faults, Verdict verdict, Diagnosis& diagnosis) {
  if (faults.empty()) return;
  std::erase_if(diagnosis.findings,
                [](const Finding& finding) { return finding.cause == "model-bound"; });
  diagnosis.findings.insert(diagnosis.findings.begin(), faults.begin(), faults.end());
  diagnosis.verdict = std::min(diagnosis.verdict, verdict);
  diagnosis.reason = verdict == Verdict::Hung ? "the job has stopped making progress"
                                              : "the job runs, but trains on the wrong data";
  diagnosis.hot_lines.clear();
}

Diagnosis combine_runs(const Runs& runs) {
  std::vector<const RunFindings::Rank*> all;
  for (const RunFindings& run : runs) {
    for (const RunFindings::Rank& rank : run.ranks) all.push_back(&rank);
  }
  if (all.empty()) {
    const auto furthest =
        std::max_element(runs.begin(), runs.end(),
                         [](const auto& a, const auto& b) { return a.steps_seen < b.steps_seen; });
    return furthest->without_steps.value_or(Diagnosis{});
  }
  std::stable_sort(all.begin(), all.end(),
                   [](auto* a, auto* b) { return a->diagnosis.rank < b->diagnosis.rank; });
  const bool are_distinct = std::adjacent_find(all.begin(), all.end(), [](auto* a, auto* b) {
                              return a->diagnosis.rank == b->diagnosis.rank;
                            }) == all.end();
  std::vector<Diagnosis> ranks;
  std::vector<CollectiveTime> times;
  std::vector<DataOrder> orders;
  for (const RunFindings::Rank* rank : all) {
    ranks.push_back(rank->diagnosis);
    times.push_back(rank->collectives);
    orders.push_back(rank->order);
    if (!are_distinct) ranks.back().rank = static_cast<int>(ranks.size()) - 1;
  }
  const std::optional<int> speaker = are_distinct ? compare_ranks(times, ranks) : std::nullopt;
  std::vector<model::RankRow> heat_map = heat_map_of(times, ranks);
  Diagnosis job = combine_ranks(std::move(ranks), speaker);
  job.charts.heat_map = std::move(heat_map);
  if (const int size = times.front().world_size; job.rank_count < size)
    job.not_measured.push_back(
        {"other ranks", fmt::format("the job has {}, and {} of them took steps in these recordings",
                                    size, job.rank_count)});
  if (are_distinct) add_faults(sharding_faults(orders), Verdict::Faulty, job);
  if (!are_distinct)
    job.warnings.emplace_back(
        "the recordings do not name distinct ranks, so they are numbered in order and not "
        "compared");
  return job;
}

void add_hang(const Runs& runs, Diagnosis& diagnosis) {
  std::vector<RankStanding> standings;
  std::optional<Finding> hang;
  bool ended_by_itself = true;
  for (const RunFindings& run : runs) {
    const std::optional<model::Ending>& ending = run.job.ending;
    ended_by_itself &=
        ending && ending->exit_code == 0 && !ending->interrupted && !ending->stopped_by_stoker;
    standings.insert(standings.end(), run.standings.begin(), run.standings.end());
    if (!hang) hang = run.hang;
  }
  if (!hang) hang = stuck_ranks(standings);
  if (!hang || ended_by_itself) return;
  if (diagnosis.collective_timeout_s)
    hang->evidence.push_back("collectives time out after " +
                             format_duration(*diagnosis.collective_timeout_s));
  add_faults({std::move(*hang)}, Verdict::Hung, diagnosis);
}

// The run that failed first speaks, since the others' errors only follow from it.
void add_outcome(const Runs& runs, JobState state, Diagnosis& diagnosis) {
  const auto claim = [](const RunFindings& run) {
    const bool failed = !describe_failure(run.job).empty();
    return std::pair(failed, failed && !run.job.follows_from_another);
  };
  const auto speaker = std::max_element(
      runs.begin(), runs.end(), [&](const auto& a, const auto& b) { return claim(a) < claim(b); });
  model::JobSummary& job = diagnosis.job.emplace(speaker->job);
  job.recording = speaker - runs.begin();
  if (std::string failure = describe_failure(job); !failure.empty()) {
    diagnosis.verdict = Verdict::Failed;
    diagnosis.reason = std::move(failure);
    std::erase_if(diagnosis.findings,
                  [](const Finding& finding) { return finding.cause == "model-bound"; });
  } else {
    job.exception.clear();
  }
  if (state == JobState::Running) {
    diagnosis.warnings.emplace_back("this is the job so far; it goes on");
  } else if (!job.ending && !speaker->attached) {
    diagnosis.warnings.emplace_back(
        "the recording has no end: the job is still running, or Stoker was killed");
  }
}

// Of a large job, only the ranks that the report speaks of are examined in full.
std::set<std::size_t> runs_to_show(const Runs& runs, const Diagnosis& job) {
  std::set<int> ranks = {job.rank};
  for (const Finding& finding : job.findings) {
    for (std::size_t i = 0;
         finding.cause == "straggler" && i < finding.ranks.size() && i < kMostRunsInFull; ++i)
      ranks.insert(finding.ranks[i]);
  }
  std::set<std::size_t> wanted;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (const RunFindings::Rank& rank : runs[i].ranks) {
      if (ranks.contains(rank.diagnosis.rank)) wanted.insert(i);
    }
  }
  return wanted;
}

}  // namespace

Diagnosis diagnose(const Recordings& recordings, const Options& options) {
  Runs runs(recordings.count);
  const bool is_small = recordings.count <= kMostRunsInFull;
  const auto examine = [&](std::size_t i, bool in_full) {
    recordings.visit(i,
                     [&](const model::Run& run) { runs[i] = examine_run(run, options, in_full); });
  };
  for (std::size_t i = 0; i < runs.size(); ++i) examine(i, is_small);
  if (!is_small) {
    for (const std::size_t i : runs_to_show(runs, combine_runs(runs))) examine(i, true);
  }
  Diagnosis diagnosis = combine_runs(runs);
  for (const RunFindings& run : runs) {
    for (const auto& [name, value] : run.counters) diagnosis.counters[name] += value;
    if (!diagnosis.collective_timeout_s) diagnosis.collective_timeout_s = run.collective_timeout_s;
  }
  forecast_for_job(diagnosis);
  add_hang(runs, diagnosis);
  add_outcome(runs, options.state, diagnosis);
  return diagnosis;
}

Diagnosis diagnose(const std::vector<model::Run>& runs, const Options& options) {
  return diagnose(
      Recordings{runs.size(), [&](std::size_t i, const RunVisitor& use) { use(runs[i]); }},
      options);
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
