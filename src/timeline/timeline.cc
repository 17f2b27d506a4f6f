#include "timeline/timeline.h"

#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::timeline {

std::vector<const model::Span*> Timeline::steady_spans(model::SpanKind kind) const {
  std::vector<const model::Span*> found;
  for (const model::Span& span : spans) {
    if (span.kind == kind && span.thread == steps.thread && steady.window.contains(span.start))
      found.push_back(&span);
  }
  return found;
}

std::vector<const model::Sample*> Timeline::steady_samples() const {
  std::vector<const model::Sample*> found;
  for (const model::Sample& sample : samples) {
    if (sample.thread == steps.thread && steady.window.contains(sample.time))
      found.push_back(&sample);
  }
  return found;
}

const Phase* Timeline::phase_of(const DeviceTimeline::Work& work) const {
  const Nanos middle = work.queued_in.start + work.queued_in.length() / 2;
  const auto segment = std::ranges::partition_point(
      segments, [&](const Segment& each) { return each.time.end <= middle; });
  return segment != segments.end() && segment->time.contains(middle) ? &segment->phase : nullptr;
}

bool Timeline::has_whole_steps() const {
  return std::ranges::any_of(spans, [&](const model::Span& span) {
    return is_whole_step(span) && steady.window.contains(span.start);
  });
}

double Timeline::share_of_passes_with(model::SpanFlag flag) const {
  const std::vector<const model::Span*> passes = steady_spans(model::SpanKind::Backward);
  return ratio(std::ranges::count_if(passes, [flag](auto* span) { return span->has(flag); }),
               passes.size());
}

int Loader::prefetch() const {
  return std::clamp<std::int64_t>(summary.prefetch_factor.value_or(2), 1,
                                  threshold::kDeepestPrefetch);
}

bool Loader::waits_for_disk() const {
  return profile.samples >= threshold::kFewestSamples &&
         profile.share_in(model::ThreadState::WaitingForDisk) > threshold::kMostly;
}

bool Loader::stalls_on_sampled_fetches(double use_ms) const {
  return summary.workers > 0 && waits_on_fetch >= threshold::kWaitsOnFetch &&
         fetch_ms / summary.workers < use_ms;
}

double Loader::usual_handover_ms() const {
  return threshold::kHandoverMsPerTensor * std::max<double>(tensors_per_batch.value_or(2), 1);
}

double Loader::fetch_alone_ms() const {
  return fetch_ms * (1 - profile.share_in(model::ThreadState::WaitingForCpu));
}

bool Machine::is_throttled() const { return host.throttled_share >= threshold::kThrottledShare; }

bool Machine::has_neighbours() const {
  return host.cores && host.other_cores >= threshold::kNeighboursShare * *host.cores;
}

std::optional<double> Machine::others_share_of_gpu() const {
  if (!gpu) return std::nullopt;
  double all = 0;
  double theirs = 0;
  for (const model::GpuHolder& holder : gpu->holders) {
    const bool is_other = holder.may_run_beside(trainer.pid);
    if (is_other && (!holder.busy_percent || !holder.is_ours)) return std::nullopt;
    all += holder.busy_percent.value_or(0);
    theirs += is_other ? *holder.busy_percent : 0;
  }
  return ratio(theirs, all);
}

double Machine::idle_cores() const {
  return std::max(
      host.cores.value_or(0) - host.job_cores.value_or(0) - host.other_cores.value_or(0), 0.0);
}

double Machine::free_cores_per_trainer() const {
  return std::max((host.cores.value_or(1) - host.other_cores.value_or(0)) / trainers, 1.0);
}

}  // namespace stoker::timeline
