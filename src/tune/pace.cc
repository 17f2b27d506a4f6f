#include "tune/pace.h"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "base/statistics.h"

namespace stoker::tune {
namespace {

constexpr int kBlocks = 4;
// Runs differ by about this much even when each is perfectly even.
constexpr double kLeastUnevenness = 0.04;
constexpr double kUnevennessOfBriefRun = 0.06;
constexpr double kBriefRunSeconds = 30;
// What the runs' unevenness counts for, in degrees of freedom, beside the scatter of the pairs.
constexpr double kPriorDegrees = 3;
constexpr std::size_t kFewestPairs = 3;
constexpr double kSmallDifference = 1.15;

// How far Student's t must reach to leave the tail that a normal distribution has beyond `z`.
double t_quantile(double z, double degrees) {
  return quantile(boost::math::students_t(degrees), cdf(boost::math::normal(), z));
}

double unevenness_of(const std::vector<model::StepBin>& bins) {
  std::vector<double> logs;
  for (std::size_t block = 0; block < kBlocks && bins.size() >= kBlocks; ++block) {
    const model::StepBin& first = bins[block * bins.size() / kBlocks];
    const model::StepBin& last = bins[(block + 1) * bins.size() / kBlocks - 1];
    const double seconds = last.end_s - first.start_s;
    if (seconds > 0)
      logs.push_back(std::log((last.first_step + last.steps - first.first_step) / seconds));
  }
  const bool is_brief = bins.empty() || bins.back().end_s < kBriefRunSeconds;
  // Half way, on a log scale, between blocks that are independent and blocks that all move as one.
  const double seen =
      std::sqrt(ratio(scatter_of(logs).squares, logs.size() - 1.0) / std::sqrt(kBlocks));
  return std::max(seen, is_brief ? kUnevennessOfBriefRun : kLeastUnevenness);
}

}  // namespace

Pace pace_of(const model::Diagnosis& diagnosis) {
  Pace pace{ratio(1000, diagnosis.steps->mean_ms), diagnosis.steps->samples_per_s,
            unevenness_of(diagnosis.charts.steps)};
  pace.tokens_per_s = diagnosis.steps->tokens_per_s;
  return pace;
}

model::Speedup measured_speedup(const std::vector<Pair>& pairs, Confidence confidence) {
  const bool has_samples = std::all_of(pairs.begin(), pairs.end(), [](const Pair& pair) {
    return pair.before.samples_per_s > 0 && pair.after.samples_per_s > 0;
  });
  // Samples are counted exactly, and tokens from a few batches.
  const bool by_tokens = std::ranges::all_of(pairs, [&](const Pair& pair) {
    const double gain =
        ratio(pair.after.tokens_per_s.value_or(0), pair.before.tokens_per_s.value_or(0));
    const double lengths =
        ratio(gain * pair.before.samples_per_s.value_or(0), pair.after.samples_per_s.value_or(0));
    return gain > 0 && (!has_samples || std::max(lengths, 1 / lengths) > kSmallDifference);
  });
  const double count = pairs.size();
  std::vector<double> logs;
  double prior_variance = 0;
  for (const auto& [before, after] : pairs) {
    logs.push_back(std::log(by_tokens
                                ? after.tokens_per_s.value_or(0) / before.tokens_per_s.value_or(1)
                            : has_samples ? *after.samples_per_s / *before.samples_per_s
                                          : after.steps_per_s / before.steps_per_s));
    prior_variance += (std::pow(before.unevenness, 2) + std::pow(after.unevenness, 2)) / count;
  }
  const auto [mean, squares] = scatter_of(logs);
  const double degrees = kPriorDegrees + count - 1;
  const double variance =
      std::max((kPriorDegrees * prior_variance + squares) / degrees, ratio(squares, count - 1));
  // Repeated looks would find the one moment at which the scatter seems as small as the prior.
  const double t = confidence == Confidence::OneLook
                       ? t_quantile(1.96, degrees)
                       : t_quantile(3, std::max(count, kPriorDegrees));
  const double reach = t * std::sqrt(variance / count);
  return {std::exp(mean), std::exp(mean - reach), std::exp(mean + reach)};
}

bool is_settled(const std::vector<Pair>& pairs) {
  if (pairs.size() < kFewestPairs) return false;
  const model::Speedup speedup = measured_speedup(pairs, Confidence::EveryLook);
  return pairs.size() >= kMostPairs || clears_the_noise(speedup) ||
         (speedup.high < kSmallDifference && speedup.low > 1 / kSmallDifference);
}

}  // namespace stoker::tune
