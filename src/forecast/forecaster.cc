#include "forecast/forecaster.h"

#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::forecast {
namespace {

using ledger::Work;

// Something always remains of a step.
double gain_of(double before_ms, const Pipeline& after) {
  return ratio(before_ms, std::max(simulate(after).step_ms, before_ms / threshold::kLargestGain));
}

// How much the run's pace differs between its parts, as a standard deviation of logarithms.
double unevenness_of(const Facts& facts) {
  const timeline::SteadyState& steady = facts.steady;
  if (steady.steps < kPartsOfRun) return 0;
  std::vector<double> logs;
  for (int part = 0; part < kPartsOfRun; ++part) {
    const int first = steady.first_step + part * steady.steps / kPartsOfRun;
    const int last = steady.first_step + (part + 1) * steady.steps / kPartsOfRun;
    const Nanos length = facts.steps.ends[last - 1] - facts.steps.ends[first - 1];
    if (length > 0) logs.push_back(std::log(to_ms(length) / (last - first)));
  }
  return std::sqrt(ratio(scatter_of(logs).squares, logs.size() - 1.0));
}

}  // namespace

Forecaster::Forecaster(const Facts& facts, const std::vector<const Facts*>& peers)
    : replay_(replay_of(facts, peers)) {
  for (const Case which : {Worst, Expected, Best})
    unchanged_ms_[which] = simulate(changed(replay_, {}, which)).step_ms;
  error_ = ratio(unchanged_ms_[Expected], facts.step_ms) - 1;
  const double swing = std::min(std::exp(kSwingInDeviations * unevenness_of(facts)), kMostSwing);
  for (const double slowdown : {swing, 1 / swing})
    at_other_speeds_[slowdown] =
        simulate(changed(replay_, {.cpu_slowdown = slowdown}, Expected)).step_ms;
}

std::optional<model::Observation<model::Notice>> Forecaster::obstacle() const {
  using model::Notice;
  const auto share_of = [&](Work work) {
    return total_ms(facts().ledger.exposed(work)) / facts().step_ms;
  };
  const Loader* main = facts().loaders.empty() ? nullptr : &facts().loaders.front();
  if (std::abs(error_) > threshold::kMostReplayError)
    return {{Notice::ReplayIsOff, model::Share{std::abs(error_)}, error_ > 0}};
  if ((main == nullptr || !replay_.index_of(main->id)) &&
      share_of(Work::LoaderWait) > threshold::kProblem)
    return Notice::LoaderNotReplayed;
  if (share_of(Work::GilWait) > threshold::kWorthANote) return Notice::GilNotReplayed;
  if (main != nullptr && main->workers_take_turns) return Notice::LocksNotReplayed;
  if (share_of(Work::ProducerWait) > 0) return Notice::ProducersNotReplayed;
  return std::nullopt;
}

double Forecaster::speedup_in(Case which, const Change& change) const {
  return gain_of(unchanged_ms_[which], changed(replay_, change, which));
}

model::Speedup Forecaster::speedup(Change change) const {
  const double expected = expected_speedup(change);
  change.size = std::min(std::abs(std::log(expected)) / kLargeChange, 1.0);
  std::vector<double> gains = {expected, speedup_in(Worst, change), speedup_in(Best, change)};
  for (const auto& [slowdown, before_ms] : at_other_speeds_) {
    change.cpu_slowdown = slowdown;
    gains.push_back(gain_of(before_ms, changed(replay_, change, Expected)));
  }
  const auto [low, high] = std::ranges::minmax(gains);
  const double margin = 1 + kMargin + std::abs(std::log2(expected)) * kMarginPerDoubling;
  // Time that the replay missed may go with the fix, and time that it made up cannot.
  const double missed = 1 / (1 + change.size * error_);
  model::Speedup range{expected, low / margin * std::min(missed, 1.0),
                       high * margin * std::max(missed, 1.0)};
  // What was not replayed may be the next to hold the job up.
  if (replay_.has_unseen_limits && range.low > 1) range.low = std::sqrt(range.low);
  return range;
}

model::Limit Forecaster::next_limit(const Change& change) const {
  using model::Limit;
  Pipeline pipeline = changed(replay_, change, Expected);
  const Outcome outcome = simulate(pipeline);
  const double limiting_ms = threshold::kLimitingShare * outcome.step_ms;
  if (outcome.ranks_ms > limiting_ms && outcome.ranks_ms > outcome.input_ms) return Limit::Ranks;
  double device_ms = 0;
  for (const Move& move : pipeline.ranks.front().loop)
    device_ms += move.act == Act::Launch ? move.device_ms / pipeline.steps : 0;
  if (outcome.step_ms - device_ms < limiting_ms) return Limit::Device;
  pipeline.quota_cores = pipeline.cores = kUnseenCores * pipeline.cores + pipeline.other_threads;
  if (simulate(pipeline).step_ms < threshold::kFullCores * outcome.step_ms) return Limit::Cpu;
  if (outcome.input_ms > limiting_ms) return Limit::Input;
  return facts().device ? Limit::Loop : Limit::Model;
}

model::Speedup speedup_without_wait(double step_ms, double wait_ms) {
  const auto late_by = [&](double share) {
    const auto rank = [&](double ms) {
      return Rank{{{.cost = {.wait_ms = std::max(ms, 0.0)}}, {Act::Meet}}};
    };
    return gain_of(step_ms, {{rank(step_ms - wait_ms), rank(step_ms - wait_ms + share * wait_ms)}});
  };
  const double left = 1 - kRanksInStep.share;
  return {late_by(left), late_by(left + kRanksInStep.doubt), late_by(0) * (1 + kMargin)};
}

}  // namespace stoker::forecast
