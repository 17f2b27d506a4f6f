#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim slow_sampler(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  Claim claim = claim_on_lines(Cause::SlowSampler, facts, input.sampler);
  claim.show(Clue::SamplerInTrainer);
  if (loader.abandons_passes()) claim.show(Clue::Restarts, loader.passes, loader.batches);
  const Advice advice = loader.abandons_passes() ? Advice::ShuffleOnce : Advice::DrawIndicesAtOnce;
  claim.advise(Edit(advice, ChangeLoader{loader.id, ChangeLoader::How::FasterSampler}),
               kChangesResults);
  return claim;
}

}  // namespace stoker::rules
