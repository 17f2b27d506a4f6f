#include <deque>

#include "charts/charts.h"
#include "diagnose/caveats.h"
#include "diagnose/judge.h"
#include "diagnose/model_findings.h"
#include "diagnose/outcome.h"
#include "diagnose/ranks.h"
#include "rules/failures/failures.h"
#include "timeline/hook/import.h"

namespace stoker::diagnose {
namespace {

using namespace model;
using ledger::Facts;

// All that is kept of one recording, so that only one need be in memory at a time.
struct Examined {
  JobSummary job;
  std::vector<rules::Rank> ranks;
  std::size_t steps_seen = 0;
  Diagnosis without_steps;  // If there are no ranks.
  std::vector<rules::RankStanding> standings;
  std::optional<Finding> hang;
  std::vector<AppliedSetting> settings;
  std::map<std::string, std::int64_t> counters;
  std::optional<double> collective_timeout_s;  // The shortest, which is the one that will fire.
  bool attached = false;
};

Diagnosis diagnose_trainer(const Facts& facts, const Run& run, const Process& trainer) {
  Diagnosis rank{.framework = facts.setup.framework,
                 .host = facts.machine.host,
                 .processes = {facts.machine.trainer}};
  summarise(facts, rank);
  if (!run.beginning_skipped && !run.attached) {
    rank.startup_s = to_seconds(facts.steps.first_start - run.start -
                                facts.course.pauses.overlap({0, facts.steps.first_start}));
    rank.warmup_s = to_seconds(
        facts.steady.window.start - facts.steps.first_start -
        facts.course.pauses.overlap({facts.steps.first_start, facts.steady.window.start}));
  }
  for (const ledger::Loader& loader : facts.loaders) {
    rank.loaders.push_back(loader.summary);
    for (const Process* worker : loader.workers) {
      ProcessSummary load = timeline::process_load(*worker, "worker", facts.steady.window);
      if (load.cores && rank.processes.size() < threshold::kMostProcessesListed)
        rank.processes.push_back(std::move(load));
    }
  }
  add_caveats(facts, run, trainer, rank);
  summarise_model(facts, rank);
  if (rank.doubts.empty()) judge(facts, rank);
  return rank;
}

void add_trainers(const Run& run, const Options& options, bool in_full, Examined& found) {
  const attribution::Program program(run.sources);
  const std::vector<timeline::Trainer> trainers = timeline::find_trainers(run);
  std::deque<Facts> all;
  std::vector<const Process*> processes;
  for (const timeline::Trainer& trainer : trainers) {
    found.steps_seen = std::max(found.steps_seen, trainer.steps.ends.size());
    if (trainer.steady.steps == 0) continue;
    all.emplace_back(
        timeline::import_run(run, program, trainer, static_cast<int>(trainers.size())));
    processes.push_back(trainer.process);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    Diagnosis rank = diagnose_trainer(all[i], run, *processes[i]);
    rank.rank = timeline::rank_of(*processes[i]).value_or(i);
    if (in_full) {
      std::vector<const Facts*> peers;
      for (const Facts& other : all) {
        if (&other != &all[i]) peers.push_back(&other);
      }
      add_detail(all[i], peers, options, rank);
      std::ranges::move(charts::draw_load(all[i], run), std::back_inserter(rank.charts.series));
    }
    found.ranks.push_back(keep_for_comparing(all[i], std::move(rank)));
  }
}

// Charts and forecasts are costly, and are made only `in_full`.
Examined examine(const Run& run, const Options& options, bool in_full) {
  Examined found{.job = summarise_job(run),
                 .standings = rules::standings_of_ranks(run),
                 .hang = rules::stuck_loader(run),
                 .settings = applied_settings(run),
                 .counters = run.counters,
                 .attached = run.attached};
  if (!found.hang) found.hang = rules::stuck_loop(run);
  add_trainers(run, options, in_full, found);
  if (found.ranks.empty())
    found.without_steps = without_steady_state(run, found.steps_seen, options.state);
  for (const Process& process : run.processes) {
    for (const Note* group : process.notes_on("process_group")) {
      if (const auto ms = group->integer("timeout_ms"))
        found.collective_timeout_s =
            std::min(found.collective_timeout_s.value_or(*ms / 1e3), *ms / 1e3);
    }
  }
  return found;
}

Diagnosis combine(const std::vector<Examined>& runs) {
  std::vector<rules::Rank> ranks;
  for (const Examined& run : runs) ranks.insert(ranks.end(), run.ranks.begin(), run.ranks.end());
  if (ranks.empty())
    return std::ranges::max_element(runs, {}, &Examined::steps_seen)->without_steps;
  const bool are_distinct = put_in_order(ranks);
  return combine_ranks(std::move(ranks), are_distinct);
}

void add_hang(const std::vector<Examined>& runs, Diagnosis& job) {
  std::vector<rules::RankStanding> standings;
  std::optional<Finding> hang;
  bool ended_by_itself = true;
  for (const Examined& run : runs) {
    const std::optional<Ending>& ending = run.job.ending;
    ended_by_itself &=
        ending && ending->exit_code == 0 && !ending->interrupted && !ending->stopped_by_stoker;
    standings.insert(standings.end(), run.standings.begin(), run.standings.end());
    if (!hang) hang = run.hang;
  }
  if (!hang) hang = rules::stuck_ranks(standings);
  if (!hang || ended_by_itself) return;
  if (job.collective_timeout_s)
    hang->show(Clue::CollectiveTimeout, Seconds{*job.collective_timeout_s});
  job.findings.insert(job.findings.begin(), std::move(*hang));
  job.hot_lines.clear();
}

// It is that of the run that failed first, since the others' errors only follow from it.
void add_outcome(const std::vector<Examined>& runs, JobState state, Diagnosis& job) {
  const auto first = std::ranges::max_element(runs, {}, [](const Examined& run) {
    return failure_of(run.job) ? 1 + !run.job.follows_from_another : 0;
  });
  job.job = first->job;
  job.job->recording = first - runs.begin();
  job.failure = failure_of(first->job);
  if (!job.failure) {
    job.job->exception.clear();
    job.job->exception_at.reset();
  }
  if (state == JobState::Running) {
    job.warnings.emplace_back(Notice::StillRunning);
  } else if (!first->job.ending && !first->attached) {
    job.warnings.emplace_back(Notice::NoEnd);
  }
}

// Of a large job, only the ranks that the report speaks of are examined in full.
std::set<int> ranks_to_show(const Diagnosis& job) {
  std::set<int> ranks = {job.rank};
  for (const Finding& finding : job.findings) {
    if (finding.cause == Cause::Straggler)
      std::copy_n(finding.ranks.begin(), std::min(finding.ranks.size(), threshold::kMostRunsInFull),
                  std::inserter(ranks, ranks.end()));
  }
  return ranks;
}

}  // namespace

Diagnosis diagnose_recordings(const Recordings& recordings, const Options& options) {
  std::vector<Examined> runs(recordings.count);
  const auto read = [&](std::size_t i, bool in_full) {
    recordings.visit(i, [&](const Run& run) { runs[i] = examine(run, options, in_full); });
  };
  const bool is_small = runs.size() <= threshold::kMostRunsInFull;
  for (std::size_t i = 0; i < runs.size(); ++i) read(i, is_small);
  const std::set<int> shown = is_small ? std::set<int>() : ranks_to_show(combine(runs));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (std::ranges::any_of(runs[i].ranks, [&](const rules::Rank& rank) {
          return shown.contains(rank.diagnosis.rank);
        }))
      read(i, true);
  }
  Diagnosis job = combine(runs);
  job.forecasts.settings = runs.front().settings;
  for (const Examined& run : runs) {
    for (const auto& [name, value] : run.counters) job.counters[name] += value;
    if (!job.collective_timeout_s) job.collective_timeout_s = run.collective_timeout_s;
  }
  add_hang(runs, job);
  add_outcome(runs, options.state, job);
  return job;
}

Diagnosis diagnose(const std::vector<Run>& runs, const Options& options) {
  Diagnosis job = diagnose_recordings(
      {runs.size(), [&](std::size_t i, const RunVisitor& use) { use(runs[i]); }}, options);
  conclude(job);
  return job;
}

Nanos steady_time(const Run& run) {
  Nanos longest = 0;
  for (const timeline::Trainer& trainer : timeline::find_trainers(run)) {
    const Note* trace = trainer.process->last_note_on("trace");
    if (trace != nullptr && trace->text("state") == "wanted") return 0;
    // A job whose passes have stopped, as under a graph's replay, is never surveyed.
    const Note* survey = trainer.process->last_note_on("survey");
    if (survey != nullptr && survey->text("state") == "wanted" &&
        trainer.steps.ends.size() < threshold::kMostStepsBeforeSurvey)
      return 0;
    if (is_enough_to_judge(trainer.steady))
      longest = std::max(longest, trainer.steady.window.length());
  }
  return longest > 0 ? longest : unhooked_working_time(run);
}

}  // namespace stoker::diagnose
