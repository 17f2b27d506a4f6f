#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim gc_pauses(const Facts& facts) {
  MaybeClaim claim =
      facts.collects_often() ? claim_on_work(Cause::GcPauses, facts, Work::Gc) : std::nullopt;
  if (!claim) return claim;
  int full_collections = 0;
  Nanos longest = 0;
  for (const Span* collection : facts.steady_spans(SpanKind::Gc)) {
    full_collections += collection->subject == kOldGeneration;
    longest = std::max(longest, collection->length());
  }
  claim->show(Clue::Collections, full_collections, facts.steady.steps, Ms{to_ms(longest)});
  const bool is_called =
      claim->where && facts.program.names_at(claim->where->frame).call({"collect"});
  if (claim->where && !is_called) claim->show(Clue::MakesObjects);
  claim->advise(is_called ? Switch::CollectRarely : Switch::FreezeHeap);
  return claim;
}

}  // namespace stoker::rules
