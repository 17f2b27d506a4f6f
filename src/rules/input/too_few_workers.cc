#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim too_few_workers(const Facts& facts, const Input& input) {
  const std::optional<Fix> fix = more_workers_fix(facts, input);
  if (!fix || fix->saves_at_most_ms < threshold::kWaitRemoved * input.wait_ms) return std::nullopt;
  Claim claim = claim_on_loader(Cause::TooFewWorkers, input, input.wait);
  if (input.loader.summary.workers == 0) claim.take_form(Form::LoopLoadsItself);
  show_pace(claim, input);
  if (const LoadingLine* line = input.loader.profile.costliest_line();
      line != nullptr && line->user != nullptr)
    claim.show(Clue::LoadingLine, Share{line->share}, facts.program.locate(*line->user));
  show_spread(claim, input.loader);
  show_stages(claim, input.loader);
  claim.fixes = {*fix};
  offer_packing(claim, facts, input);
  return claim;
}

}  // namespace stoker::rules
