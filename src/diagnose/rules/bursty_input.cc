#include <fmt/core.h>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/prefetch_replay.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

constexpr double kWaitLeft = 0.15;

}  // namespace

MaybeFinding bursty_input(const Input& input) {
  const Loader& loader = input.loader;
  const int workers = loader.summary.workers;
  if (workers <= 0 || std::ssize(loader.fetches) < workers ||
      loader.fetch_ms / workers >= input.use_ms) {
    return std::nullopt;
  }
  const int prefetch = prefetch_of(loader);
  const double wait_now_ms = replayed_wait_ms(input, prefetch);
  // Workers with time to spare are not slow, so any wait that is not the hand-over's is a burst's.
  const bool has_time_to_spare = loader.fetch_ms / workers < threshold::kMostly * input.use_ms;
  const double least_share = has_time_to_spare ? 1 - threshold::kWaitRemoved : threshold::kMostly;
  if (wait_now_ms < least_share * input.wait_ms_per_batch()) return std::nullopt;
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
