#include "diagnose/collections.h"

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose {
namespace {

constexpr int kMiddleGeneration = 1;
constexpr int kOldestGeneration = 2;
constexpr double kMostGrowthInLoop = 0.2;  // Of what brought the collection on.

}  // namespace

double explicit_share_of_gc(const Training& training) {
  double explicit_ms = 0;
  for (const Charge* charge : training.ledger.of(Work::Gc)) {
    if (charge->user != nullptr &&
        contains(locate(training.run.sources, *charge->user).text, "collect(")) {
      explicit_ms += charge->ms;
    }
  }
  return ratio(explicit_ms, total_ms(training.ledger.of(Work::Gc)));
}

// CPython makes a full collection once enough objects have outlived collections of the middle
// generation. Each of those passes on a bounded number, so a loop with few of them grows the heap
// slowly. Their times would mislead: fresh objects are examined ten times as fast as start-up's.
const model::Span* collection_owed_to_start_up(const Training& training) {
  const model::Span* full = nullptr;
  int growth_in_loop = 0;
  for (const model::Span* span : training.steady_spans(model::SpanKind::Gc)) {
    if (span->subject == kMiddleGeneration) ++growth_in_loop;
    if (span->subject != kOldestGeneration) continue;
    if (full != nullptr) return nullptr;
    full = span;
  }
  if (full == nullptr || explicit_share_of_gc(training) > 0) return nullptr;
  int growth_before = 0;
  for (const model::Span& span : training.process.spans) {
    if (span.kind != model::SpanKind::Gc || span.start >= full->start) continue;
    if (span.subject == kMiddleGeneration) ++growth_before;
    if (span.subject == kOldestGeneration) growth_before = 0;
  }
  return growth_in_loop < kMostGrowthInLoop * growth_before ? full : nullptr;
}

}  // namespace stoker::diagnose
