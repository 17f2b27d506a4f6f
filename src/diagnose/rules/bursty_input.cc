#include <fmt/core.h>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

constexpr int kDeepestPrefetch = 64;
constexpr double kWaitLeft = 0.15;

// Replays the recorded fetches as DataLoader schedules them: in turn to each worker, in order, with
// a new one ordered whenever a batch is taken. Gives the loop's wait per batch.
double replayed_wait_ms(const Input& input, int prefetch) {
  const std::vector<const model::Span*>& fetches = input.loader.fetches;
  const std::size_t workers = input.loader.summary.workers;
  const std::size_t ahead = workers * prefetch;
  std::vector<double> taken;
  std::vector<double> worker_free(workers);
  double waited = 0;
  // Twice round, so that a deep queue has time to fill.
  for (std::size_t i = 0; i < 2 * fetches.size(); ++i) {
    double& ready = worker_free[i % workers];
    ready = std::max(ready, i < ahead ? 0 : taken[i - ahead]) +
            to_ms(fetches[i % fetches.size()]->length());
    const double asked = i == 0 ? ready : taken.back() + input.use_ms;
    taken.push_back(std::max(asked, ready));
    if (i >= fetches.size()) waited += taken.back() - asked;
  }
  return waited / fetches.size();
}

}  // namespace

MaybeFinding bursty_input(const Input& input) {
  const Loader& loader = input.loader;
  const int workers = loader.summary.workers;
  if (workers <= 0 || std::ssize(loader.fetches) < workers ||
      loader.fetch_ms / workers >= input.use_ms) {
    return std::nullopt;
  }
  const int prefetch = static_cast<int>(
      std::clamp<std::int64_t>(loader.summary.prefetch_factor.value_or(2), 1, kDeepestPrefetch));
  const double wait_now_ms = replayed_wait_ms(input, prefetch);
  if (wait_now_ms < threshold::kMostly * input.wait_ms_per_batch()) return std::nullopt;
  int deeper = 2 * prefetch;
  while (deeper < kDeepestPrefetch && replayed_wait_ms(input, deeper) > kWaitLeft * wait_now_ms)
    deeper *= 2;
  const double wait_then_ms = replayed_wait_ms(input, deeper);

  std::vector<double> fetch_ms;
  fetch_ms.reserve(loader.fetches.size());
  for (const model::Span* fetch : loader.fetches) fetch_ms.push_back(to_ms(fetch->length()));
  model::Finding finding = wait_finding(
      "bursty-input", "The loader keeps up on average, but stalls on slow batches", input);
  finding.evidence.push_back(fmt::format(
      "a batch usually takes {} to load and the slowest {}; {} and prefetch_factor={} cover {}",
      format_ms(median(fetch_ms)), format_ms(quantile(fetch_ms, 1.0)), count_of(workers, "worker"),
      prefetch, format_ms(workers * prefetch * input.use_ms)));
  if (wait_then_ms <= (1 - threshold::kWaitRemoved) * wait_now_ms) {
    finding.fixes.push_back({fmt::format("Set prefetch_factor={}, which holds {} in memory.",
                                         deeper, count_of(deeper * workers, "batch")),
                             false, input.wait_ms});
  } else {
    // Batches go to the workers in turn, so slow ones that come at a fixed period can all go to
    // one.
    finding.fixes.push_back(
        {"The slow batches fall to the same worker, so a deeper prefetch is not enough: change "
         "num_workers by one, or pass in_order=False.",
         true, input.wait_ms});
  }
  return finding;
}

}  // namespace stoker::diagnose::rules
