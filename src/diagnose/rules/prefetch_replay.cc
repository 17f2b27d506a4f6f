#include "diagnose/rules/prefetch_replay.h"

#include <algorithm>
#include <numeric>

namespace stoker::diagnose::rules {
namespace {

// The loop can be uneven too, as when it takes several batches at once. On a device its host times
// include waits, so only their pattern is kept.
std::vector<double> use_times_ms(const Input& input) {
  std::vector<double> times = input.loader.ms_between_batches;
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  if (total <= 0) return {input.use_ms};
  for (double& ms : times) ms *= input.use_ms * times.size() / total;
  return times;
}

}  // namespace

int prefetch_of(const Loader& loader) {
  return static_cast<int>(
      std::clamp<std::int64_t>(loader.summary.prefetch_factor.value_or(2), 1, kDeepestPrefetch));
}

double replayed_wait_ms(const Input& input, int prefetch) {
  const std::vector<const model::Span*>& fetches = input.loader.fetches;
  const std::vector<double> use_ms = use_times_ms(input);
  const std::size_t workers =
      std::min<std::size_t>(input.loader.summary.workers, 2 * fetches.size());
  const std::size_t ahead = workers * prefetch;
  std::vector<double> taken;
  std::vector<double> worker_free(workers);
  double waited = 0;
  // Twice round, so that a deep queue has time to fill.
  for (std::size_t i = 0; i < 2 * fetches.size(); ++i) {
    double& ready = worker_free[i % workers];
    ready = std::max(ready, i < ahead ? 0 : taken[i - ahead]) +
            to_ms(fetches[i % fetches.size()]->length());
    const double asked = i == 0 ? ready : taken.back() + use_ms[i % use_ms.size()];
    taken.push_back(std::max(asked, ready));
    if (i >= fetches.size()) waited += taken.back() - asked;
  }
  return waited / fetches.size();
}

}  // namespace stoker::diagnose::rules
