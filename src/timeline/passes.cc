#include "timeline/passes.h"

#include <algorithm>
#include <limits>
#include <map>

namespace stoker::timeline {
namespace {

using model::Span;
using model::SpanKind;

constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

bool needs_no_gradients(const Pass& pass) {
  return std::all_of(pass.spans.begin(), pass.spans.end(), [](const Span* span) {
    return !delivered_batch(*span) || span->has(model::kNoGrad);
  });
}

// The time in which learning would show that `pass` feeds it.
Interval learning_time(const Pass& pass, Nanos next_pass_start) {
  const auto is_batch = [](const Span* span) { return span->kind == SpanKind::Batch; };
  const auto first = std::find_if(pass.spans.begin(), pass.spans.end(), is_batch);
  if (first == pass.spans.end()) return {pass.spans.front()->end, next_pass_start};
  const Span* last = *std::find_if(pass.spans.rbegin(), pass.spans.rend(), is_batch);
  return {(*first)->end, last == *first ? next_pass_start : last->start};
}

void mark_evaluation(std::vector<Pass>& passes, const std::vector<Nanos>& updates) {
  std::map<int, Nanos> next_start;
  for (auto pass = passes.rbegin(); pass != passes.rend(); ++pass) {
    Nanos& next = next_start.try_emplace(pass->loader, kNever).first->second;
    const Interval time = learning_time(*pass, next);
    const auto update = std::lower_bound(updates.begin(), updates.end(), time.start);
    pass->training = update != updates.end() && *update < time.end;
    next = pass->spans.front()->start;
  }
  const auto any_training = [&](auto also) {
    return std::any_of(passes.begin(), passes.end(), [&](const Pass& pass) {
      return pass.training && pass.batches > 0 && also(pass);
    });
  };
  if (any_training([](const Pass& pass) { return !needs_no_gradients(pass); })) {
    // A validation iterator may stay open across many steps.
    for (Pass& pass : passes) pass.training &= pass.batches == 0 || !needs_no_gradients(pass);
  } else if (!any_training([](const Pass&) { return true; })) {
    // The loop reads a whole pass before it trains on it.
    for (Pass& pass : passes) pass.training = !needs_no_gradients(pass);
  }
}

}  // namespace

bool is_loader_span(const Span& span) {
  return span.kind == SpanKind::LoaderStart || span.kind == SpanKind::Batch ||
         span.kind == SpanKind::LoaderEnd;
}

bool is_update_span(const Span& span) {
  return span.kind == SpanKind::Backward || span.kind == SpanKind::Optimizer;
}

bool delivered_batch(const Span& span) {
  return span.kind == SpanKind::Batch && !span.has(model::kFailed);
}

std::vector<const Span*> loop_spans(std::span<const Span> spans) {
  std::vector<const Span*> kept;
  std::map<int, Nanos> hidden_until;
  for (const Span& span : spans) {
    if (!is_loader_span(span) && !is_update_span(span) && span.kind != SpanKind::Compile) continue;
    Nanos& until = hidden_until[span.thread];
    if (span.start < until) continue;
    if (!is_update_span(span)) until = span.end;
    if (span.kind != SpanKind::Compile) kept.push_back(&span);
  }
  return kept;
}

std::vector<Pass> find_passes(const std::vector<const Span*>& spans) {
  std::vector<Pass> passes;
  std::vector<Nanos> updates;
  std::map<int, std::size_t> latest;
  for (const Span* span : spans) {
    if (!is_loader_span(*span)) {
      updates.push_back(span->start);
      continue;
    }
    if (span->kind == SpanKind::LoaderStart || !latest.contains(span->subject)) {
      latest[span->subject] = passes.size();
      passes.push_back({span->subject});
    }
    Pass& pass = passes[latest[span->subject]];
    pass.spans.push_back(span);
    pass.batches += delivered_batch(*span);
    pass.exhausted |= span->kind == SpanKind::Batch && span->has(model::kFailed);
  }
  if (!updates.empty()) mark_evaluation(passes, updates);
  return passes;
}

}  // namespace stoker::timeline
