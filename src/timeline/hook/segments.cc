#include "timeline/hook/segments.h"

#include "timeline/hook/import.h"

#include <algorithm>
#include <optional>

namespace stoker::timeline {
namespace {

using model::Span;
using model::SpanKind;

// For each loader with workers, the sorted times at which they began to fetch a batch.
using FetchStarts = std::map<int, std::vector<Nanos>>;

bool is_loader_work(Work work) {
  return bucket_of(work) == model::Bucket::DataWait || work == Work::LoaderRestart;
}

// Turns the thread's spans into segments that may still nest, outer ones first.
class SpanReader {
 public:
  explicit SpanReader(const FetchStarts& fetch_starts) : fetch_starts_(fetch_starts) {}

  void add(const Span& span) {
    if (is_whole_step(span)) return add(span, Work::Forward);
    switch (span.kind) {
      case SpanKind::LoaderStart:
        pass_started_[span.subject] = span.start;
        add(span, fetch_starts_.contains(span.subject) ? Work::LoaderRestart : Work::LoaderWait);
        break;
      case SpanKind::LoaderEnd: add(span, Work::LoaderRestart); break;
      case SpanKind::Batch: add_batch(span); break;
      case SpanKind::Backward: add_backward(span); break;
      case SpanKind::Optimizer:
        if (span.start >= optimizer_end_) optimizer_ = nested_.size();
        optimizer_end_ = std::max(optimizer_end_, span.end);
        add(span, Work::Optimizer);
        break;
      case SpanKind::Save: add(span, Work::Checkpoint); break;
      case SpanKind::Gc: add(span, Work::Gc); break;
      case SpanKind::Compile: add(span, Work::Compile); break;
      default: break;
    }
  }

  const std::vector<Segment>& nested() const { return nested_; }

 private:
  void add(const Span& span, Work work) { add(span, work, span.interval()); }

  void add(const Span& span, Work work, Interval time) {
    nested_.push_back({time, {work, is_loader_span(span) ? span.subject : 0}});
  }

  // A pass's first batch waits for the workers to start, and then for their first fetch.
  void add_batch(const Span& span) {
    const auto pass = pass_started_.extract(span.subject);
    const auto fetches = fetch_starts_.find(span.subject);
    if (pass.empty() || fetches == fetch_starts_.end()) return add(span, Work::LoaderWait);
    add(span, Work::FirstBatchWait);
    const auto fetch =
        std::lower_bound(fetches->second.begin(), fetches->second.end(), pass.mapped());
    if (fetch != fetches->second.end() && *fetch > span.start) {
      add(span, Work::LoaderRestart, {span.start, std::min(*fetch, span.end)});
    }
  }

  // An optimizer that runs a closure holds a whole forward pass, so samples must divide its time.
  void add_backward(const Span& span) {
    for (std::size_t i = optimizer_; span.start < optimizer_end_ && i < nested_.size(); ++i) {
      if (nested_[i].phase.work == Work::Optimizer) nested_[i].phase.work = Work::Unexplained;
    }
    optimizer_ = nested_.size();
    add(span, Work::Backward);
  }

  const FetchStarts& fetch_starts_;
  std::vector<Segment> nested_;
  std::map<int, Nanos> pass_started_;
  std::size_t optimizer_ = 0;
  Nanos optimizer_end_ = 0;
};

Phase inside(const Phase& outer, const Phase& inner) {
  if (outer.work == Work::Compile || outer.work == Work::Gc) return outer;
  const bool other_loader = is_loader_work(outer.work) && inner.loader != outer.loader;
  return other_loader && inner.work != Work::Gc ? outer : inner;
}

std::vector<Segment> flatten(std::vector<Segment> nested, Interval window) {
  std::stable_sort(nested.begin(), nested.end(),
                   [](const Segment& a, const Segment& b) { return a.time.start < b.time.start; });
  std::vector<Segment> flat;
  std::vector<Segment> open = {{window, {}}};
  Nanos reached = window.start;
  const auto advance_to = [&](Nanos time) {
    while (reached < time) {
      while (open.back().time.end <= reached) open.pop_back();
      const Nanos end = std::min(time, open.back().time.end);
      flat.push_back({{reached, end}, open.back().phase});
      reached = end;
    }
  };
  for (const Segment& segment : nested) {
    const Interval time = segment.time.within(window);
    if (time.length() == 0) continue;
    advance_to(time.start);
    while (open.back().time.end <= reached) open.pop_back();
    open.push_back({time, inside(open.back().phase, segment.phase)});
  }
  advance_to(window.end);
  return flat;
}

// Gives what lies within `times` the phase that `change` makes of its own.
std::vector<Segment> cut_at(const std::vector<Segment>& segments, const IntervalSet& times,
                            Phase (*change)(Phase)) {
  std::vector<Segment> cut;
  auto part = times.parts().begin();
  for (Segment segment : segments) {
    for (; part != times.parts().end() && part->start < segment.time.end; ++part) {
      const Interval shared = part->within(segment.time);
      if (shared.length() > 0) {
        if (shared.start > segment.time.start)
          cut.push_back({{segment.time.start, shared.start}, segment.phase});
        cut.push_back({shared, change(segment.phase)});
        segment.time.start = shared.end;
      }
      if (part->end > segment.time.end) break;
    }
    if (segment.time.length() > 0) cut.push_back(segment);
  }
  return cut;
}

// What the thread does while the model runs on in the background costs nothing. But a compilation's
// own threads would be taken for the model's.
Phase behind_the_model(Phase phase) {
  return phase.work == Work::Compile ? phase : Phase{.work = Work::Forward, .overlapped = true};
}

std::optional<Work> as_landmark(const Phase& phase) {
  if (is_loader_work(phase.work)) return Work::LoaderWait;
  if (phase.work == Work::Backward || phase.work == Work::Optimizer) return phase.work;
  return std::nullopt;
}

template <typename Iterator>
void note_neighbours(Iterator first, Iterator last, Work Phase::*side) {
  Work nearest = Work::Unexplained;
  for (; first != last; ++first) {
    if (first->phase.is_gap()) first->phase.*side = nearest;
    nearest = as_landmark(first->phase).value_or(nearest);
  }
}

}  // namespace

void cut_into_segments(Timeline& timeline) {
  FetchStarts fetch_starts;
  for (const Loader& loader : timeline.loaders) {
    if (loader.summary.workers == 0) continue;
    std::vector<Nanos>& times = fetch_starts[loader.id];
    for (const Span& fetch : loader.fetches) times.push_back(fetch.start);
  }
  SpanReader reader(fetch_starts);
  for (const Span& span : timeline.spans) {
    // A collection on any thread holds the GIL, but only this thread's is sure to be in its way.
    if (span.thread == timeline.steps.thread) reader.add(span);
  }
  std::vector<Segment>& segments = timeline.segments =
      flatten(reader.nested(), timeline.steady.window);
  if (timeline.setup.framework == model::Framework::Jax)
    segments = cut_at(segments, background_work(timeline), behind_the_model);
  const IntervalSet sampled = evaluation_without_loader(timeline);
  segments = cut_at(segments, sampled, [](Phase phase) {
    phase.evaluating = phase.is_gap() || phase.work == Work::Gc;
    return phase;
  });
  for (Segment& segment : segments)
    segment.phase.evaluating |= timeline.steps.evaluation.contains(segment.time.start);
  timeline.steps.evaluation = timeline.steps.evaluation.with(sampled);
  note_neighbours(segments.begin(), segments.end(), &Phase::after);
  note_neighbours(segments.rbegin(), segments.rend(), &Phase::before);
}

}  // namespace stoker::timeline
