#include "tune/loss_check.h"

#include <fmt/core.h>

#include "base/statistics.h"

namespace stoker::tune {

std::string why_losses_differ(const std::vector<double>& before, const std::vector<double>& after) {
  constexpr std::size_t kFewestLosses = 4;
  // bfloat16 holds a number to 0.4%, and a model makes many roundings.
  constexpr double kRounding = 0.02;
  constexpr double kRoundingOfFirst = 0.004;
  const auto is_finite = [](double loss) { return std::isfinite(loss); };
  const auto finite_before = std::ranges::find_if_not(before, is_finite) - before.begin();
  if (finite_before == std::ssize(before) && !std::ranges::all_of(after, is_finite))
    return "the loss became NaN or infinite";
  const std::size_t count = std::min<std::size_t>(finite_before, after.size());
  if (count < kFewestLosses) return "too few losses were seen to check that it learns the same";

  std::vector<double> own;
  std::vector<double> differences;
  double squares = 0;
  for (std::size_t i = count / 2; i < count; ++i) {
    own.push_back(before[i]);
    differences.push_back(after[i] - before[i]);
    squares += std::pow(before[i] - before[i - 1], 2);
  }
  const double mean = scatter_of(own).mean;
  const double difference = scatter_of(differences).mean;
  const double spread = std::sqrt(squares / own.size() / 2);
  // Where the two sides draw other random numbers, few batches can differ by more than the spread.
  const double allowed = spread * std::max(1.0, 3 * std::sqrt(2.0 / own.size())) +
                         kRounding * std::abs(mean) + kRoundingOfFirst * std::abs(before.front());
  if (std::abs(difference) <= allowed) return "";
  return fmt::format(
      "the loss diverged: {:.4g} against {:.4g} on the same batches, which vary by {:.2g}",
      mean + difference, mean, spread);
}

}  // namespace stoker::tune
