#include "forecast/assumptions.h"
#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim slow_collate(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const LoadingLine* line = loader.profile.costliest_line();
  const double cpu_share =
      line != nullptr ? loader.profile.cpu_share() : ratio(loader.fetch_cpu_ms, loader.fetch_ms);
  if (loader.collate_ms <= threshold::kMostly * loader.fetch_ms || cpu_share <= threshold::kMostly)
    return std::nullopt;
  // PyTorch's own stacking of small tensors is a cost of going item by item, and no fault of
  // collating.
  if (line != nullptr && line->user == nullptr &&
      loader.collate_ms < threshold::kTrivialItemMs * loader.samples_per_batch.value_or(0))
    return std::nullopt;
  Claim claim = claim_on_loader(Cause::SlowCollate, input, input.wait);
  // With the cost spread over collate_fn, the costliest line of all may be one of the data set's.
  const auto in_collate = std::ranges::find_if(loader.profile.lines, &LoadingLine::in_collate);
  if (line != nullptr && in_collate != loader.profile.lines.end())
    point_at(claim, facts, *in_collate);
  claim.show(Clue::CollateTime, Ms{loader.collate_ms}, Ms{loader.fetch_ms});
  claim.advise(
      Edit(Advice::JoinAtOnce,
           CutLoading{loader.id, forecast::kCollatingSaved * loader.collate_ms / loader.fetch_ms}),
      kKeepsResults, most_saved_ms(facts, input));
  offer_more_workers(claim, facts, input);
  add_own_collections(claim, facts);
  return claim;
}

}  // namespace stoker::rules
