#include "diagnose/producers.h"

#include <algorithm>
#include <set>

#include "base/statistics.h"
#include "diagnose/libraries.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

bool waits_for_producer(const Charge& charge, const model::StackTable& table) {
  const model::Stack stack = table.stack(charge.stack);
  if (charge.work != Work::Python || stack.empty()) return false;
  const auto locked = charge.samples_by_state.find(model::ThreadState::WaitingForLock);
  const bool waits_in_native_code = stack.back() == charge.user &&
                                    locked != charge.samples_by_state.end() &&
                                    locked->second >= threshold::kAsleepShare * charge.samples;
  return (waits_in_native_code || is_thread_wait(*stack.back())) &&
         std::none_of(stack.begin(), stack.end(),
                      [](const model::Frame* frame) { return is_graph_framework(*frame); });
}

// Where a helper's own work begins; -1 if it is idle, a loader's worker, or the loop itself.
int producing_frame(const model::Stack& stack) {
  const int first = bootstrap_frame(stack);
  const auto is_loaders = [](const model::Frame* frame) {
    return frame->function == "_worker_loop";
  };
  if (first < 0 || is_thread_wait(*stack.back()) || model::innermost_user_frame(stack, first) < 0 ||
      std::any_of(stack.begin(), stack.end(), is_loaders))
    return -1;
  return first;
}

std::vector<const model::Sample*> samples_beside_the_loop(const Training& training) {
  std::vector<const model::Sample*> samples;
  for (const model::Process& process : training.run.processes) {
    const bool is_another_trainer =
        &process != &training.process &&
        std::any_of(process.spans.begin(), process.spans.end(),
                    [](const model::Span& span) { return is_update_span(span); });
    if (is_another_trainer) continue;
    for (const model::Sample& sample : process.samples) {
      if (sample.thread != training.steps.thread && training.steady.window.contains(sample.time))
        samples.push_back(&sample);
    }
  }
  return samples;
}

// Beside helpers that are hard at work, one that sleeps is more likely a timer than a producer.
void keep_the_busy(std::vector<const model::Sample*>& samples) {
  std::map<int, int> lead_of_work;
  for (const model::Sample* sample : samples)
    lead_of_work[sample->thread] += wants_cpu(sample->state) ? 1 : -1;
  const auto rests = [&](const model::Sample* sample) { return lead_of_work[sample->thread] <= 0; };
  if (!std::all_of(samples.begin(), samples.end(), rests)) std::erase_if(samples, rests);
}

}  // namespace

Work work_of_helpers(const LoadingProfile& profile, const model::StackTable& table) {
  StackReader reader(table, std::nullopt, false);
  std::map<Work, int> samples;
  for (const auto& [stack, count] : profile.stacks) {
    const StackReading& reading = reader.read(stack);
    Work work = Work::ProducerWait;
    for (const Work output : {Work::Checkpoint, Work::Logging}) {
      if (reading.work == output || reading.named == output) work = output;
    }
    samples[work] += count;
  }
  return largest_first(samples).front().first;
}

void charge_waits_for_producers(Training& training) {
  const model::StackTable& table = training.run.stacks;
  const auto is_wait = [&](const Charge& charge) { return waits_for_producer(charge, table); };
  if (total_ms(training.ledger.where(is_wait)) < threshold::kWorthANote * training.step_ms) return;
  std::vector<const model::Sample*> samples = samples_beside_the_loop(training);
  keep_the_busy(samples);
  LoadingProfile profile = profile_of(samples, table, producing_frame);
  if (profile.samples < threshold::kFewestSamples) return;
  const Work work = work_of_helpers(profile, table);
  training.ledger.relabel(is_wait, work);
  if (work == Work::ProducerWait) training.producers = std::move(profile);
}

void charge_waits_for_gil(Training& training) {
  if (!training.steps.framework.is_pytorch()) return;
  // On a device, the loop sleeps through a backward pass in any case.
  const auto is_model = [&](const Charge& charge) {
    return is_model_work(charge.work) &&
           (training.device_name.empty() || charge.work != Work::Backward);
  };
  std::vector<const model::Sample*> holders;
  std::vector<Interval> held;
  for (const model::Sample& sample : training.process.samples) {
    if (sample.thread == training.steps.thread || sample.gil != model::Gil::Held ||
        !training.steady.window.contains(sample.time))
      continue;
    holders.push_back(&sample);
    held.push_back({sample.time - kMillisecond, sample.time + kMillisecond});
  }
  training.gil_holders = profile_of(holders, training.run.stacks, bootstrap_frame);
  if (training.gil_holders.samples < threshold::kFewestSamples) return;

  const IntervalSet times(std::move(held));
  std::set<model::StackId> in_model;
  for (const Charge* charge : training.ledger.where(is_model)) in_model.insert(charge->stack);
  int samples = 0;
  int stalled = 0;
  for (const model::Sample& sample : training.process.samples) {
    if (sample.thread != training.steps.thread || !in_model.contains(sample.stack) ||
        !training.steady.window.contains(sample.time))
      continue;
    ++samples;
    stalled += sample.state == model::ThreadState::WaitingForLock && times.contains(sample.time);
  }
  training.ledger.reassign(is_model, Work::GilWait, ratio(stalled, samples));
}

}  // namespace stoker::diagnose
