#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim reopened_file(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  if (!loader.reopening || loader.reopening->share < threshold::kStarvedWorkers)
    return std::nullopt;
  Claim claim = claim_on_loader(Cause::SlowItem, input, input.wait);
  claim.take_form(Form::ReopenedFile);
  claim.where = loader.reopening->where;
  claim.show(Clue::Reopens, Share{loader.reopening->share});
  show_spread(claim, loader);
  show_pace(claim, input);
  claim.advise(Edit(Advice::OpenOnce, CutLoading{loader.id, loader.reopening->share}),
               kKeepsResults, most_saved_ms(facts, input));
  offer_more_workers(claim, facts, input);
  return claim;
}

}  // namespace stoker::rules
