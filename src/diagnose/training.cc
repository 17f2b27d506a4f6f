#include "diagnose/training.h"

#include <algorithm>

#include "base/statistics.h"
#include "diagnose/distributed/collectives.h"
#include "diagnose/exposure.h"
#include "diagnose/gpu_load.h"
#include "diagnose/host_load.h"
#include "diagnose/producers.h"

namespace stoker::diagnose {
namespace {

using model::SpanKind;

// The device must have been timed for a couple of steps.
constexpr double kFewestTimedSteps = 1.5;

void time_device(Training& training) {
  const model::Note* device = training.process.last_note_on("device");
  if (device == nullptr) return;
  training.device_name = device->text("name");
  DeviceTimeline timeline = timeline_from_marks(training.process.spans);
  const double timed_ms = to_ms(timeline.timed.overlap(training.steady.window));
  const auto timed_marks = std::count_if(
      timeline.work.begin(), timeline.work.end(),
      [&](const auto& work) { return training.steady.window.contains(work.queued_in.start); });
  // Under gradient accumulation a step is many batches, and a few of those will do.
  if (timed_ms >= kFewestTimedSteps * training.step_ms || timed_marks >= 30) {
    training.device = std::move(timeline);
  }
}

double share_of_backward_in_anomaly_checks(const Training& training) {
  std::vector<double> shares;
  Nanos checked = 0;
  Nanos all = 0;
  for (const model::Span* pass : training.steady_spans(SpanKind::Backward)) {
    all += pass->length();
    if (pass->has(model::kAnomalyMode)) checked += pass->length();
    if (pass->inner > 0) shares.push_back(std::min(ratio(pass->inner, pass->length()), 1.0));
  }
  return median(shares) * ratio(checked, all);
}

// Only its formatting of tracebacks is Python, and so in the samples. What it adds to the forward
// pass in native code was 15 to 26% of that, on a perceptron, a convnet and a transformer, and
// freeing the tracebacks a further 3 to 8%.
void charge_anomaly_detection(Training& training) {
  constexpr double kNativeShare = 0.27;
  Ledger& ledger = training.ledger;
  if (training.share_of_passes_with(model::kAnomalyMode) == 0) return;
  const Charges formatting = ledger.where([&](const Charge& charge) {
    return charge.work == Work::Debug &&
           std::ranges::any_of(
               training.run.stacks.stack(charge.stack),
               [](const model::Frame* frame) { return frame->function == "format_stack"; });
  });
  const double native_ms = kNativeShare * total_ms(formatting);
  ledger.reassign([](const Charge& charge) { return charge.work == Work::Forward; }, Work::Debug,
                  std::min(ratio(native_ms, total_ms(ledger.of(Work::Forward))), 0.5));
  ledger.reassign([](const Charge& charge) { return charge.work == Work::Backward; }, Work::Debug,
                  share_of_backward_in_anomaly_checks(training));
}

}  // namespace

std::vector<const model::Span*> Training::steady_spans(SpanKind kind) const {
  std::vector<const model::Span*> found;
  for (const model::Span& span : process.spans) {
    if (span.kind == kind && span.thread == steps.thread && steady.window.contains(span.start)) {
      found.push_back(&span);
    }
  }
  return found;
}

double Training::share_of_passes_with(model::SpanFlag flag) const {
  const std::vector<const model::Span*> passes = steady_spans(SpanKind::Backward);
  return ratio(
      std::count_if(passes.begin(), passes.end(), [flag](auto* span) { return span->has(flag); }),
      passes.size());
}

void measure(Training& training) {
  const Interval window = training.steady.window;
  training.step_ms = training.per_step(to_ms(window.length()));
  training.host = host_load(training.run, window);
  training.loaders = find_loaders(training.run, training.process, training.steps, window);
  training.segments = cut_into_segments(training.run.stacks, training.process, training.steps,
                                        fetch_starts_of(training.loaders), window);
  time_device(training);
  if (!training.device_name.empty()) training.gpu = gpu_of(training.run, training.process, window);

  std::vector<model::Sample> samples;
  std::copy_if(training.process.samples.begin(), training.process.samples.end(),
               std::back_inserter(samples), [&](const model::Sample& sample) {
                 return sample.thread == training.steps.thread && window.contains(sample.time);
               });
  const double batches =
      std::max<double>(training.steady.steps, training.steady_spans(SpanKind::Backward).size());
  const JobTraits traits{
      .on_device = !training.device_name.empty(),
      .learns = training.steps.learns,
      .has_optimizer_spans = !training.steady_spans(SpanKind::Optimizer).empty(),
      .loads_in_background = !training.loaders.empty() && training.loaders.front().in_background,
      .sample_ms_per_batch = ratio(to_ms(window.length()), samples.size()) / batches};
  const model::Note* tracer = training.process.last_note_on("tracer");
  StackReader reader(training.run.stacks, tracer == nullptr ? std::nullopt : tracer->place(),
                     training.share_of_passes_with(model::kProfilerOn) > 0);
  Classifier classifier(training.run.sources, reader, traits);
  training.ledger = Ledger(training.segments, samples, training.steady.steps, classifier, reader,
                           training.device ? &*training.device : nullptr, traits.on_device);
  charge_anomaly_detection(training);
  charge_waits_for_producers(training);
  charge_waits_for_gil(training);
  charge_collectives(training);
  settle_exposure(training);
}

}  // namespace stoker::diagnose
