#include "ledger/overhead.h"
#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim slow_transfer(const Facts& facts) {
  if (!facts.device) return std::nullopt;
  Claim claim = claim_on_work(Cause::SlowTransfer, facts, Work::Transfer)
                    .value_or(Claim(Cause::SlowTransfer));
  claim.explains = claim.explains + facts.ledger.entries(&Charge::copy_ms);
  if (!claim.where) claim.where = line_with_most(facts, &Charge::copy_ms);
  const Loader* loader = facts.loaders.empty() ? nullptr : &facts.loaders.front();
  bool is_pinned = loader != nullptr && loader->summary.pin_memory;
  if (loader != nullptr && loader->batches_are_on_cpu)
    claim.show(Clue::BatchMemory, is_pinned, facts.device_name);
  if (facts.trace && !facts.trace->copies.empty()) {
    const Tally& copies = facts.trace->copies.front();
    claim.show(Clue::CostliestCopies, copies.name, Ms{ratio(to_ms(copies.time), copies.count)},
               only_if(copies.bytes.has_value(),
                       Bytes{ratio(copies.bytes.value_or(0), to_seconds(copies.time))}));
    is_pinned = contains(copies.name, "Pinned");
  }
  if (facts.setup.is_pytorch() && !is_pinned) {
    claim.advise(PinMemory{loader == nullptr ? LoaderName{} : loader->name});
  } else {
    claim.advise(Advice::CopyAhead);
  }
  claim.advise(Advice::SendLess);
  return claim;
}

MaybeClaim costly_feeds(const Facts& facts) {
  Claim claim = claim_on_lines(Cause::SlowTransfer, facts, overhead_of(facts, Overhead::Feed));
  claim.at_most_ms = claim.ms() - threshold::kRunWithoutFeedsMs * (1 + brief_runs_per_step(facts));
  claim.take_form(Form::CostlyFeeds);
  claim.advise(Advice::FeedArrays);
  claim.advise(Advice::ReplaceFeeds);
  return claim;
}

}  // namespace stoker::rules
