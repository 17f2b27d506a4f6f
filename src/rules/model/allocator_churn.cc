#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim allocator_churn(const Facts& facts) {
  constexpr double kPageBytes = 4096;
  const std::optional<timeline::Allocations>& seen = facts.survey.allocations;
  const double share = forecast::share_in_faults(facts);
  if (!seen || share < threshold::kWorthANote) return std::nullopt;
  Claim claim(Cause::AllocatorChurn);
  claim.where = facts.program.locate(facts.survey.called_at);
  claim.show(Clue::FreshPages, Bytes{seen->faults * kPageBytes}, Share{seen->system_share});
  claim.advise(Edit(Advice::KeepFreedMemory, ChangeModel{How::KeepMemory, share}));
  return claim;
}

// CUDA's allocator gives its blocks back, and the next step must ask the driver for them again.
MaybeClaim emptied_cache(const Facts& facts) {
  if (!facts.device) return std::nullopt;
  const auto empties = [&](const Charge& charge) {
    return std::ranges::any_of(facts.stack_of(charge),
                               [](const Frame* frame) { return frame->function == "empty_cache"; });
  };
  Claim claim = claim_on_lines(Cause::AllocatorChurn, facts, facts.ledger.entries([&](auto& each) {
    return empties(each) ? each.exposed_ms : 0;
  }));
  const double retries = facts.survey.allocations ? facts.survey.allocations->retries : 0;
  if (total_ms(facts.ledger.where(empties)) >= threshold::kWorthANote * facts.step_ms) {
    claim.take_form(Form::EmptiesCache);
    claim.advise(Advice::KeepCache);
  } else if (retries >= threshold::kFrequentRetries) {
    claim = Claim(Cause::AllocatorChurn);
    claim.take_form(Form::AllocationRetries);
    claim.where = facts.program.locate(facts.survey.called_at);
    claim.show(Clue::Retries, retries);
    claim.advise(Advice::ExpandSegments);
  } else {
    return std::nullopt;
  }
  claim.explains = claim.explains + facts.ledger.entries(&Charge::launch_ms);
  return claim;
}

}  // namespace stoker::rules
