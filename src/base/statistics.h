#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace stoker {

// Zero when there is nothing to divide by.
inline double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

template <typename Number>
Number quantile(std::vector<Number> values, double fraction) {
  if (values.empty()) return {};
  const auto nth = values.begin() + std::lround(fraction * (values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

template <typename Number>
Number median(std::vector<Number> values) {
  return quantile(std::move(values), 0.5);
}

struct Scatter {
  double mean = 0;
  double squares = 0;  // Of the differences from the mean.
};

inline Scatter scatter_of(const std::vector<double>& values) {
  Scatter scatter;
  for (const double value : values) scatter.mean += value / values.size();
  for (const double value : values) scatter.squares += std::pow(value - scatter.mean, 2);
  return scatter;
}

// The entries of a map, from the largest value down.
template <typename Map>
auto largest_first(const Map& totals) {
  std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>> entries(totals.begin(),
                                                                                    totals.end());
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return entries;
}

}  // namespace stoker
