#include "forecast/loader_alone.h"
#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim bursty_input(const Facts& /*facts*/, const Input& input) {
  const Loader& loader = input.loader;
  const int workers = loader.summary.workers;
  Claim claim = claim_on_loader(Cause::BurstyInput, input, input.wait);
  if (loader.stalls_on_sampled_fetches(input.use_ms)) {
    show_pace(claim, input);
    claim.advise(Advice::DeeperPrefetch);
    return claim;
  }
  if (workers <= 0 || std::ssize(loader.fetches) < workers ||
      loader.fetch_ms / workers >= input.use_ms)
    return std::nullopt;
  const auto wait_with = [&](int prefetch) {
    return forecast::wait_with_prefetch_ms(input, prefetch);
  };
  const double wait_ms = wait_with(loader.prefetch());
  // Workers with time to spare are not slow, so any wait that is not the hand-over's is a burst's.
  const bool has_time_to_spare = loader.fetch_ms / workers < threshold::kMostly * input.use_ms;
  if (wait_ms < (has_time_to_spare ? 1 - threshold::kWaitRemoved : threshold::kMostly) *
                    input.wait_ms_per_batch())
    return std::nullopt;

  std::vector<double> fetch_ms;
  fetch_ms.reserve(loader.fetches.size());
  for (const Span& fetch : loader.fetches) fetch_ms.push_back(to_ms(fetch.length()));
  claim.show(Clue::Bursts, Ms{median(fetch_ms)}, Ms{std::ranges::max(fetch_ms)}, workers,
             loader.prefetch(), Ms{workers * loader.prefetch() * input.use_ms});
  int deeper = 2 * loader.prefetch();
  while (deeper < threshold::kDeepestPrefetch && wait_with(deeper) > threshold::kWaitLeft * wait_ms)
    deeper *= 2;
  if (wait_with(deeper) <= (1 - threshold::kWaitRemoved) * wait_ms) {
    claim.advise(SetPrefetch{loader.name, deeper, deeper * workers});
  } else {
    // Batches go to the workers in turn, so slow ones that come at a fixed period can all go to
    // one.
    claim.advise(Advice::SpreadSlowBatches, kChangesResults);
  }
  return claim;
}

}  // namespace stoker::rules
