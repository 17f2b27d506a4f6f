#include "timeline/device_timeline.h"

#include <algorithm>
#include <map>

#include "base/statistics.h"

namespace stoker::timeline {
namespace {

using Burst = std::vector<const model::Span*>;

// The device's clock has no known zero. No event was reached before it was queued or last seen
// unfinished, so the earliest zero that allows for all of them is taken. That is exact if the
// device was idle at any mark of the burst, and otherwise there was no idle time to get wrong.
Nanos device_zero(const Burst& burst) {
  Nanos zero = burst.front()->end - burst.front()->inner;
  for (const model::Span* mark : burst) zero = std::max(zero, mark->end - mark->inner);
  return zero;
}

}  // namespace

DeviceTimeline timeline_from_marks(const std::vector<model::Span>& spans) {
  std::map<int, Burst> bursts;
  for (const model::Span& span : spans) {
    if (span.kind == model::SpanKind::DeviceMark) bursts[span.subject].push_back(&span);
  }
  DeviceTimeline timeline;
  std::vector<Interval> timed;
  std::vector<Interval> idle;
  std::vector<Nanos> backlogs;
  std::map<int, Nanos> zeros;
  for (const auto& [id, burst] : bursts) {
    const Nanos zero = zeros[id] = device_zero(burst);
    timed.push_back({burst.front()->start, burst.back()->start});
    for (std::size_t i = 1; i < burst.size(); ++i) {
      const Interval on_host{burst[i - 1]->start, burst[i]->start};
      const Interval on_device{zero + burst[i - 1]->inner, zero + burst[i]->inner};
      // The device is busy until it reaches the earlier mark. If it is behind at the later one,
      // work was queued in between, and may have run for about as long as it has left to run.
      const Nanos backlog = on_device.end - on_host.end;
      const Interval gap = Interval{on_device.start, on_host.end - backlog}.within(on_host);
      idle.push_back(gap);
      backlogs.push_back(backlog);
      timeline.work.push_back({on_host, std::max<Nanos>(on_device.length() - gap.length(), 0),
                               on_device.length(), burst[i - 1]->has(model::kWaitsForRanks)});
    }
  }
  const model::Span* mark = nullptr;
  for (const model::Span& span : spans) {
    if (span.kind == model::SpanKind::DeviceMark) mark = &span;
    if (span.kind != model::SpanKind::Batch || mark == nullptr ||
        span.start - mark->start >= kMillisecond)
      continue;
    timeline.backlogs_at_batches_ms.push_back(
        to_ms(std::max<Nanos>(zeros[mark->subject] + mark->inner - span.start, 0)));
  }
  timeline.timed = IntervalSet(std::move(timed));
  timeline.idle = IntervalSet(std::move(idle));
  timeline.long_backlog = quantile(std::move(backlogs), 0.95);
  return timeline;
}

}  // namespace stoker::timeline
