#include "diagnose/judge.h"

#include "attribution/libraries.h"
#include "charts/charts.h"
#include "diagnose/model_findings.h"
#include "diagnose/resolver.h"
#include "forecast/forecasts.h"
#include "rules/rules.h"
#include "rules/trend/growth.h"
#include "rules/trend/slowdown.h"

namespace stoker::diagnose {
namespace {

using namespace ledger;
using namespace model;

// The innermost of a library's functions under which most of that time falls.
Place library_with_most(const Facts& facts, const Charges& charges) {
  std::map<std::pair<int, Frame>, double> by_depth;
  for (const Charge* charge : charges) {
    const Stack stack = facts.stack_of(*charge);
    for (int i = innermost_user_frame(stack) + 1; i < std::ssize(stack); ++i) {
      if (!is_hook_file(stack[i]->file))
        by_depth[{-i, {stack[i]->file, 0, stack[i]->function}}] += charge->exposed_ms;
    }
  }
  const auto most = std::ranges::find_if(by_depth, [&](const auto& each) {
    return each.second > threshold::kMostly * exposed_ms(charges);
  });
  return most == by_depth.end() ? Place{} : Place{.library = most->first.second};
}

std::optional<Observation<Notice>> doubt_of_health(const Facts& facts) {
  const Charges unexplained = facts.ledger.of(Work::Unexplained);
  if (const double share = exposed_ms(unexplained) / facts.step_ms;
      share > threshold::kMostUnexplained)
    return {{Notice::MuchUnexplained, Share{share}, library_with_most(facts, unexplained)}};
  const bool has_workers = !facts.loaders.empty() && facts.loaders.front().summary.workers > 0;
  if (!has_workers && facts.cpu_wait_ms() > threshold::kMostly * facts.step_ms)
    return Notice::WaitsForCpu;
  const double communicating = total_ms(facts.ledger.exposed(Work::Communication)) / facts.step_ms;
  if (facts.origin == Origin::Samples && communicating > threshold::kProblem)
    return {{Notice::SampledCollectives, Share{communicating}}};
  const bool is_compiled = std::ranges::count(facts.spans, SpanKind::Compile, &Span::kind) > 0;
  if (facts.setup.world_size > 1 && facts.device && facts.setup.is_pytorch() &&
      (facts.has_whole_steps() || (is_compiled && facts.setup.parallel.splits_tensors)))
    return Notice::WaitsAreHidden;
  const double idle = facts.device ? facts.idle_ms() / facts.step_ms : 0;
  // Where only NVML saw the idle time, all of it may have one cause.
  if ((facts.trace || facts.machine.has_own_gpu()) &&
      idle > (facts.costs_are_ceilings ? threshold::kProblem : threshold::kMostIdleInTrace))
    return {{Notice::DeviceIdles, Share{idle}}};
  if (idle > threshold::kMostIdleDevice) return Notice::MayIdleBetweenKernels;
  if (facts.setup.why_input_is_hidden)
    return {{Notice::InputIsHidden, facts.setup.why_input_is_hidden}};
  if (facts.guessed_background > threshold::kMostly * facts.steady.window.length())
    return Notice::LoopSetsPace;
  return std::nullopt;
}

std::vector<Checked> what_is_fine(const Facts& facts, const std::vector<Finding>& findings) {
  const auto is_small = [&](std::initializer_list<Work> kinds) {
    double ms = 0;
    for (const Work work : kinds) ms += exposed_ms(facts.ledger.of(work));
    return ms < threshold::kWorthANote * facts.step_ms;
  };
  const auto is_about_cpus = [](const Finding& each) {
    return each.cause == Cause::TooManyWorkers ||
           (each.cause >= Cause::CpuQuota && each.cause <= Cause::CpuContention);
  };
  const timeline::Machine& machine = facts.machine;
  std::vector<Checked> fine;
  if (!facts.loaders.empty() && is_small({Work::LoaderWait, Work::FirstBatchWait,
                                          Work::LoaderRestart, Work::Sampler, Work::ProducerWait}))
    fine.push_back(Checked::DataLoading);
  if (!facts.ledger.of(Work::Checkpoint).empty() && is_small({Work::Checkpoint}))
    fine.push_back(Checked::Checkpoints);
  if (facts.trace) return fine;
  if (is_small({Work::Logging, Work::Unexplained})) fine.push_back(Checked::Logging);
  if (machine.gpu && machine.gpu->sound_clock_share > threshold::kMostly &&
      machine.gpu->throttled_share < threshold::kThrottledGpuShare)
    fine.push_back(Checked::GpuClocks);
  if (is_small({Work::Gc})) fine.push_back(Checked::GarbageCollection);
  if (machine.host.other_cores && machine.host.cores && !machine.has_neighbours() &&
      !machine.is_throttled() && machine.host.stolen_share.value_or(0) < threshold::kStolenShare &&
      std::ranges::none_of(findings, is_about_cpus))
    fine.push_back(Checked::HostLoad);
  if (rules::growth_of_batches(facts)) return fine;
  const auto has = [&](Cause cause) {
    return std::ranges::count(findings, cause, &Finding::cause) > 0;
  };
  if (facts.steady.steps >= threshold::kFewestStepsOfTrend && !has(Cause::StepGrowth) &&
      !rules::slowdown(facts))
    fine.push_back(Checked::StepTrend);
  const auto readings = std::ranges::count_if(facts.course.trainer, [&](const auto& each) {
    return facts.steady.window.contains(each.time);
  });
  if (std::cmp_greater_equal(readings, threshold::kFewestMemoryReadings) &&
      !has(Cause::MemoryGrowth))
    fine.push_back(Checked::MemoryTrend);
  return fine;
}

void mark_changes(const Facts& facts, Diagnosis& rank) {
  using enum RunChart::Event;
  const auto mark = [&](Nanos time, RunChart::Event event) {
    rank.charts.run.marks.push_back({to_seconds(time - facts.course.life.start), event});
  };
  for (const Finding& finding : rank.findings) {
    if (finding.since)
      mark(*finding.since, finding.cause == Cause::StepGrowth ? StepGrowth : MemoryGrowth);
  }
  if (std::ranges::count(rank.warnings, Notice::Slowdown, &Observation<Notice>::kind) == 0) return;
  if (const auto slowdown = rules::slowdown(facts)) mark(slowdown->onset, Slowdown);
}

StepSummary summarise_steps(const Facts& facts) {
  const timeline::SteadyState& steady = facts.steady;
  const std::vector<Nanos>& ends = facts.steps.ends;
  std::vector<Nanos> lengths;
  for (int i = steady.first_step; i < steady.first_step + steady.steps; ++i)
    lengths.push_back(ends[i] - ends[i - 1]);
  StepSummary steps{static_cast<int>(ends.size()),
                    steady.steps,
                    steady.first_step,
                    facts.step_ms,
                    to_ms(median(std::move(lengths))),
                    facts.origin == Origin::Samples ? StepSource::Samples : facts.steps.source};
  if (facts.trace || facts.loaders.empty() || !facts.loaders.front().summary.training) return steps;
  steps.batches_per_step = facts.per_step(facts.loaders.front().training_batches);
  for (const Loader& loader : facts.loaders) {
    if (!loader.samples_per_batch || loader.training_batches == 0) continue;
    steps.samples_per_s = steps.samples_per_s.value_or(0) + loader.training_batches *
                                                                *loader.samples_per_batch /
                                                                to_seconds(steady.window.length());
  }
  return steps;
}

}  // namespace

void summarise(const Facts& facts, Diagnosis& rank) {
  const StepSummary& steps = rank.steps.emplace(summarise_steps(facts));
  rank.ledger_ms = facts.ledger.by_bucket(&Charge::ms);
  // Every call to the loader was seen, so no wait is a measured zero.
  if (!facts.loaders.empty()) rank.ledger_ms.try_emplace(Bucket::DataWait, 0);
  if (facts.device) rank.exposed_ms = facts.ledger.by_bucket(&Charge::idle_ms);
  rank.run_s = seconds_by_part(facts);
  rank.steps_in_run = steps_in_whole_run(facts);
  rank.host_name = facts.machine.name;
  rank.model = facts.setup.model;
  if (facts.machine.gpu) rank.gpus = {*facts.machine.gpu};
  if (steps.batches_per_step.value_or(0) <= 0 || !facts.loaders.front().summary.batches_per_epoch)
    return;
  const Loader& main = facts.loaders.front();
  rank.epoch = {*main.summary.batches_per_epoch / *steps.batches_per_step * steps.mean_ms / 1000,
                main.passes > 0, facts.steps.evaluation.overlap(facts.steady.window) > 0,
                !facts.ledger.of(Work::Checkpoint).empty()};
}

void cost_to_whole_run(Diagnosis& rank) {
  for (Finding& finding : rank.findings) {
    if (finding.cost_ms) finding.cost_s = *finding.cost_ms * rank.steps_in_run / 1000;
  }
  sort_findings(rank.findings);
}

void judge(const Facts& facts, Diagnosis& rank) {
  rank.findings = resolve(facts);
  add_model_findings(facts, rank.findings);
  if (std::ranges::count(rank.findings, Cause::StepGrowth, &Finding::cause) > 0)
    std::erase_if(rank.warnings, [](const auto& each) { return each.kind == Notice::Slowdown; });
  cost_to_whole_run(rank);
  rank.model_bound = rules::model_bound(facts);
  for (const Finding& each : rank.findings) {
    std::optional<double>& rest_ms = rank.model_bound->cost_ms;
    if (each.is_forecast) rest_ms = std::max(rest_ms.value_or(0) - each.cost_ms.value_or(0), 0.0);
  }
  rank.fine = what_is_fine(facts, rank.findings);
  std::ranges::copy(what_is_fine_in_model(facts, rank.findings), std::back_inserter(rank.fine));
  if (auto doubt = doubt_of_health(facts)) rank.doubts.push_back(std::move(*doubt));
}

void add_detail(const Facts& facts, const std::vector<const Facts*>& peers, const Options& options,
                Diagnosis& rank) {
  if (rank.steps && (rank.model_bound || options.what_if))
    rank.forecasts = forecast::forecast_fixes(facts, peers, rank.findings, options.what_if);
  rank.charts = {charts::draw_steps(facts), charts::draw_device(facts),
                 charts::draw_profiles(facts), charts::draw_lines(facts)};
  rank.charts.run = charts::draw_run(facts);
  mark_changes(facts, rank);
  if (options.wants_timeline)
    rank.charts.tracks = charts::draw_tracks(facts, "rank " + std::to_string(rank.rank));
}

rules::Rank keep_for_comparing(const Facts& facts, Diagnosis rank) {
  rules::Rank kept{std::move(rank), time_collectives(facts)};
  kept.parallel = facts.setup.parallel;
  if (facts.loaders.empty() || !facts.loaders.front().summary.training || !facts.steps.learns)
    return kept;
  kept.orders = facts.loaders.front().orders;
  kept.loader_at = facts.loaders.front().summary.where;
  kept.iterated_at = facts.loaders.front().iterated_at;
  if (!kept.orders.empty() && kept.orders.front().is_own_sampler)
    kept.sampler_at = facts.program.line_that_sets({kept.orders.front().sampler});
  kept.epoch_set_at = facts.program.only_line_with(
      [](const attribution::Name& name) { return name.is_called && name.is({".set_epoch"}); });
  return kept;
}

}  // namespace stoker::diagnose
