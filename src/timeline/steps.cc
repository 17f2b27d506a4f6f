#include "timeline/steps.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

using model::Span;
using model::SpanKind;
using Spans = std::vector<const Span*>;

// On a GPU, backward passes can also start on the autograd engine's threads.
int training_thread(const Spans& spans, int main_thread) {
  for (const SpanKind kind : {SpanKind::Optimizer, SpanKind::Backward, SpanKind::Batch}) {
    std::map<int, Nanos> time;
    for (const Span* span : spans) {
      if (span->kind == kind) time[span->thread] += span->length() + 1;
    }
    if (!time.empty()) return largest_first(time).front().first;
  }
  return main_thread;
}

std::unordered_set<const Span*> evaluation_spans(const std::vector<Pass>& passes) {
  std::unordered_set<const Span*> spans;
  for (const Pass& pass : passes) {
    if (!pass.training) spans.insert(pass.spans.begin(), pass.spans.end());
  }
  return spans;
}

// Evaluation is its loader's time, and the work that follows each of its batches.
IntervalSet evaluation_time(const Spans& spans, const std::unordered_set<const Span*>& evaluating) {
  std::vector<Interval> parts;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const Span& span = *spans[i];
    if (!evaluating.contains(&span)) continue;
    const bool goes_on = i + 1 < spans.size() && is_loader_span(*spans[i + 1]) &&
                         span.kind != SpanKind::LoaderEnd && !span.has(model::kFailed);
    parts.push_back({span.start, goes_on ? spans[i + 1]->start : span.end});
  }
  return IntervalSet(std::move(parts));
}

// A wrapper, a subclass or a gradient scaler steps one optimizer inside another.
Spans without_inner_optimizers(Spans spans) {
  Nanos until = 0;
  std::erase_if(spans, [&](const Span* span) {
    if (span->kind != SpanKind::Optimizer) return false;
    if (span->start < until) return true;
    until = span->end;
    return false;
  });
  return spans;
}

// DeepSpeed steps its optimizer once for each group. Updates that follow one backward pass are one.
// A last run that is longer than the others is a loop whose passes are no longer seen.
Spans with_one_update_per_pass(const Spans& spans) {
  Spans kept;
  std::size_t run = 0;
  std::size_t longest = 1;
  bool follows_pass = false;
  const auto join = [&] {
    if (run > 1) kept.erase(kept.end() - run, kept.end() - 1);
    longest = std::max(longest, std::exchange(run, 0));
  };
  for (const Span* span : spans) {
    if (span->kind == SpanKind::Optimizer && span->count == 0) {
      run += follows_pass;
    } else {
      join();
      follows_pass = span->kind == SpanKind::Backward;
    }
    kept.push_back(span);
  }
  if (run <= longest) join();
  return kept;
}

bool batches_pace_the_loop(const Spans& spans) {
  std::set<int> optimizers;
  double updates = 0;
  double updates_on_new_batch = 0;
  bool fed = false;
  for (const Span* span : spans) {
    fed |= delivered_batch(*span);
    if (span->kind != SpanKind::Optimizer) continue;
    optimizers.insert(span->subject);
    ++updates;
    updates_on_new_batch += std::exchange(fed, false);
  }
  return updates <= updates_on_new_batch * (optimizers.size() > 1
                                                ? threshold::kMostUpdatesPerBatchOfSeveralOptimizers
                                                : threshold::kMostUpdatesPerBatch);
}

// An update belongs to a new step once something repeats: an optimizer or a loader.
std::vector<Nanos> ends_by_optimizer(const Spans& spans) {
  const bool needs_new_batch = batches_pace_the_loop(spans);
  std::vector<Nanos> ends;
  std::set<int> optimizers;
  std::set<int> loaders;
  std::set<int> newly_read;
  for (const Span* span : spans) {
    if (delivered_batch(*span)) newly_read.insert(span->subject);
    if (span->kind != SpanKind::Optimizer) continue;
    const bool repeats = optimizers.contains(span->subject) ||
                         std::any_of(newly_read.begin(), newly_read.end(),
                                     [&](int loader) { return loaders.contains(loader); });
    if (ends.empty() || (repeats && !(needs_new_batch && newly_read.empty()))) {
      ends.emplace_back();
      optimizers.clear();
      loaders.clear();
    }
    ends.back() = span->end;
    optimizers.insert(span->subject);
    loaders.merge(newly_read);
    newly_read.clear();
  }
  return ends;
}

// A compiled optimizer runs no hooks, but the next backward pass finds the weights changed.
std::vector<Nanos> ends_by_weights(const Spans& spans) {
  std::vector<Nanos> ends;
  const Span* previous = nullptr;
  for (const Span* span : spans) {
    if (span->kind != SpanKind::Backward) continue;
    if (previous != nullptr && span->has(model::kWeightsChanged)) ends.push_back(previous->end);
    previous = span;
  }
  if (!ends.empty()) ends.push_back(previous->end);
  return ends;
}

// The starts of the batches that the loop used. One fetched just before a `break` was not.
std::vector<Nanos> used_batches(const Spans& spans, int loader) {
  std::vector<Nanos> starts;
  bool last_is_unused = false;
  for (const Span* span : spans) {
    if (is_update_span(*span)) last_is_unused = false;
    if (!is_loader_span(*span) || span->subject != loader) continue;
    if (span->kind != SpanKind::Batch && last_is_unused) starts.pop_back();
    last_is_unused = delivered_batch(*span);
    if (last_is_unused) starts.push_back(span->start);
  }
  return starts;
}

// Where steps nearly always take k batches, one that took 2k hides a skipped update.
void add_skipped_updates(std::vector<Nanos>& ends, const std::vector<Nanos>& batches) {
  std::vector<std::ptrdiff_t> taken_by_end;
  std::map<std::ptrdiff_t, int> frequency;
  for (const Nanos end : ends) {
    taken_by_end.push_back(std::lower_bound(batches.begin(), batches.end(), end) - batches.begin());
    if (taken_by_end.size() > 1) ++frequency[taken_by_end.back() - taken_by_end.end()[-2]];
  }
  if (frequency.empty()) return;
  const auto [usual, times] = largest_first(frequency).front();
  if (usual == 0 || times < threshold::kUsualShare * (ends.size() - 1)) return;
  for (std::size_t i = 1; i < taken_by_end.size(); ++i) {
    if ((taken_by_end[i] - taken_by_end[i - 1]) % usual != 0) continue;
    for (auto batch = taken_by_end[i - 1] + usual; batch < taken_by_end[i]; batch += usual) {
      ends.push_back(batches[batch]);
    }
  }
  std::sort(ends.begin(), ends.end());
}

// A batch's step ends when the loop next turns to the loader.
std::vector<Nanos> ends_by_batch(const Spans& spans, int loader) {
  std::vector<Nanos> ends;
  bool in_step = false;
  for (const Span* span : spans) {
    if (!is_loader_span(*span) || span->subject != loader) continue;
    if (span->kind == SpanKind::LoaderEnd) continue;
    if (in_step) ends.push_back(span->start);
    in_step = delivered_batch(*span);
  }
  if (in_step && is_update_span(*spans.back())) ends.push_back(spans.back()->end);
  return ends;
}

std::vector<Nanos> ends_by_backward(const Spans& spans) {
  std::vector<Nanos> accumulating;
  std::vector<Nanos> all;
  for (const Span* span : spans) {
    if (span->kind != SpanKind::Backward || (!all.empty() && span->start < all.back())) continue;
    all.push_back(span->end);
    if (!span->has(model::kGradientOnly)) accumulating.push_back(span->end);
  }
  return accumulating.empty() ? all : accumulating;
}

// As when warm-up ends and each step becomes one call of native code, such as a graph's replay.
bool goes_on_without_updates(const Spans& spans, int loader) {
  double before = 0;
  double since = 0;
  for (const Span* span : spans) {
    if (is_update_span(*span)) before += std::exchange(since, 0) + 1;
    since += delivered_batch(*span) && span->subject == loader && !span->has(model::kNoGrad);
  }
  return since > threshold::kLoopOutlastsUpdates * before;
}

void find_ends(Steps& steps, const Spans& spans, bool compiles) {
  if (steps.main_loader && steps.learns && goes_on_without_updates(spans, *steps.main_loader)) {
    steps.source = model::StepSource::Batch;
    steps.ends = ends_by_batch(spans, *steps.main_loader);
    return;
  }
  steps.ends = ends_by_optimizer(with_one_update_per_pass(spans));
  if (std::vector<Nanos> by_weights = ends_by_weights(spans);
      compiles && by_weights.size() > 2 * steps.ends.size()) {
    steps.ends = std::move(by_weights);
  }
  if (!steps.ends.empty()) {
    if (steps.main_loader) add_skipped_updates(steps.ends, used_batches(spans, *steps.main_loader));
    return;
  }
  steps.source = model::StepSource::Batch;
  if (steps.main_loader) steps.ends = ends_by_batch(spans, *steps.main_loader);
  if (std::vector<Nanos> by_backward = ends_by_backward(spans);
      by_backward.size() > threshold::kMostUpdatesPerBatchOfSeveralOptimizers * steps.ends.size()) {
    steps.source = model::StepSource::Backward;
    steps.ends = std::move(by_backward);
  }
}

}  // namespace

int Steps::step_at(Nanos time) const {
  return static_cast<int>(std::lower_bound(ends.begin(), ends.end(), time) - ends.begin());
}

Steps find_steps(std::span<const Span> all, int main_thread) {
  Spans spans = loop_spans(all);
  Steps steps{.thread = training_thread(spans, main_thread), .passes = find_passes(spans)};

  std::erase_if(spans, [&](const Span* span) { return span->thread != steps.thread; });
  const std::unordered_set<const Span*> evaluating = evaluation_spans(steps.passes);
  steps.evaluation = evaluation_time(spans, evaluating);
  std::erase_if(spans, [&](const Span* span) { return evaluating.contains(span); });
  if (spans.empty()) return steps;

  std::map<int, int> batches;
  for (const Span* span : spans) {
    if (delivered_batch(*span)) ++batches[span->subject];
    steps.learns |= is_update_span(*span);
  }
  if (!batches.empty()) steps.main_loader = largest_first(batches).front().first;
  steps.first_start = spans.front()->start;
  const bool compiles = std::any_of(all.begin(), all.end(),
                                    [](const Span& s) { return s.kind == SpanKind::Compile; });
  find_ends(steps, without_inner_optimizers(std::move(spans)), compiles);
  return steps;
}

}  // namespace stoker::timeline
