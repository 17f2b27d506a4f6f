#include "diagnose/forecasts/forecaster.h"

#include <fmt/core.h>

#include <cmath>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::forecasts {
namespace {

constexpr double kMostReplayError = 0.2;
// A range is this much wider than the assumptions make it. The less that remains of a step, the
// more an error in that remainder weighs.
constexpr double kMargin = 0.06;
constexpr double kMarginPerDoubling = 0.035;
constexpr double kLargeChange = 0.3;
constexpr double kLimitingShare = 0.15;
constexpr double kFullCores = 0.92;

// A run that went unevenly may have met the CPU in a slow or a fast spell.
constexpr int kSpells = 4;
constexpr double kSwingInDeviations = 2.5;
constexpr double kMostSwing = 1.4;

// Something always remains of a step.
double gain_of(const forecast::Outcome& before, const forecast::Outcome& after) {
  return ratio(before.step_ms, std::max(after.step_ms, before.step_ms / 1000));
}

// How much the run's pace differs between its parts, as a standard deviation of logarithms.
double unevenness_of(const Training& training) {
  const SteadyState& steady = training.steady;
  if (steady.steps < kSpells) return 0;
  std::vector<double> logs;
  for (int spell = 0; spell < kSpells; ++spell) {
    const int first = steady.first_step + spell * steady.steps / kSpells;
    const int last = steady.first_step + (spell + 1) * steady.steps / kSpells;
    const Nanos length = training.steps.ends[last - 1] - training.steps.ends[first - 1];
    if (length > 0) logs.push_back(std::log(to_ms(length) / (last - first)));
  }
  return std::sqrt(ratio(scatter_of(logs).squares, logs.size() - 1.0));
}

}  // namespace

Forecaster::Forecaster(const Training& training) : replay_(replay_of(training)) {
  for (const Luck luck : {Luck::Bad, Luck::Usual, Luck::Good})
    unchanged_[static_cast<int>(luck)] = outcome_of({}, luck);
  error_ = ratio(unchanged(Luck::Usual).step_ms, training.step_ms) - 1;
  const double swing = std::min(std::exp(kSwingInDeviations * unevenness_of(training)), kMostSwing);
  slow_spell_ = {swing, outcome_of({.cpu_slowdown = swing}, Luck::Usual)};
  fast_spell_ = {1 / swing, outcome_of({.cpu_slowdown = 1 / swing}, Luck::Usual)};
}

std::string Forecaster::fault() const {
  if (std::abs(error_) > kMostReplayError) {
    return fmt::format("a replay of the run's costs is {} too {}", format_percent(std::abs(error_)),
                       error_ > 0 ? "slow" : "fast");
  }
  const bool replays_loader =
      !training().loaders.empty() && replay_.index_of(training().loaders.front());
  const double wait_ms = exposed_ms(training().ledger.of(Work::LoaderWait));
  if (!replays_loader && wait_ms > threshold::kProblem * training().step_ms)
    return "the loop waits for a loader whose batches' costs were not seen";
  if (exposed_ms(training().ledger.of(Work::GilWait)) > threshold::kWorthANote * training().step_ms)
    return "threads contend for the GIL, which is not replayed";
  if (!training().loaders.empty() && training().loaders.front().workers_take_turns)
    return "the workers wait for one another, which is not replayed";
  if (exposed_ms(training().ledger.of(Work::ProducerWait)) > 0)
    return "the loop waits for threads or processes whose batches' costs were not seen";
  return "";
}

forecast::Outcome Forecaster::outcome_of(const Change& change, Luck luck) const {
  return forecast::simulate(changed(replay_, change, luck));
}

double Forecaster::speedup_with(const Change& change, Luck luck) const {
  return gain_of(unchanged(luck), outcome_of(change, luck));
}

double Forecaster::speedup_in(const Spell& spell, Change change) const {
  change.cpu_slowdown = spell.cpu_slowdown;
  return gain_of(spell.unchanged, outcome_of(change, Luck::Usual));
}

double Forecaster::expected_speedup(const Change& change) const {
  return speedup_with(change, Luck::Usual);
}

model::Speedup Forecaster::speedup(Change change) const {
  const forecast::Outcome after = outcome_of(change, Luck::Usual);
  const double plain = gain_of(unchanged(Luck::Usual), after);
  const double size = std::min(std::abs(std::log(plain)) / kLargeChange, 1.0);
  change.upheaval = size;
  change.added_coldness = after.coldness - unchanged(Luck::Usual).coldness;
  const double expected = expected_speedup(change);
  const auto [low, high] =
      std::minmax({expected, speedup_with(change, Luck::Bad), speedup_with(change, Luck::Good),
                   speedup_in(slow_spell_, change), speedup_in(fast_spell_, change)});
  const double margin = 1 + kMargin + std::abs(std::log2(plain)) * kMarginPerDoubling;
  // Time that the replay missed may go with the fix, and time that it made up cannot.
  const double missed = 1 / (1 + size * error_);
  model::Speedup range{expected, low / margin * std::min(missed, 1.0),
                       high * margin * std::max(missed, 1.0)};
  // What was not replayed may be the next to hold the job up.
  if (replay_.has_unseen_limits && range.low > 1) range.low = std::sqrt(range.low);
  return range;
}

std::string Forecaster::next_limit(const Change& change) const {
  const forecast::Pipeline pipeline = changed(replay_, change, Luck::Usual);
  const forecast::Outcome outcome = forecast::simulate(pipeline);
  const double limiting_ms = kLimitingShare * outcome.step_ms;
  if (outcome.ranks_ms > limiting_ms && outcome.ranks_ms > outcome.input_ms) return "ranks";
  if (training().device) {
    double device_ms = 0;
    for (const forecast::Action& action : pipeline.ranks.front().loop)
      device_ms += action.act == forecast::Act::Launch ? action.device_ms / pipeline.steps : 0;
    if (outcome.step_ms - device_ms < limiting_ms) return "device";
  }
  forecast::Pipeline roomy = pipeline;
  roomy.quota_cores = roomy.cores = 4 * pipeline.cores + pipeline.other_threads;
  if (forecast::simulate(roomy).step_ms < kFullCores * outcome.step_ms) return "cpu";
  if (outcome.input_ms > limiting_ms) return "input";
  return training().device ? "loop" : "model";
}

}  // namespace stoker::diagnose::forecasts
