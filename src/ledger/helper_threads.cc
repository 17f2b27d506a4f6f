#include <algorithm>
#include <set>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "ledger/facts.h"
#include "model/thresholds.h"

namespace stoker::ledger {
namespace {

using namespace attribution;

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

std::vector<const model::Sample*> samples_beside_the_loop(const Facts& facts) {
  std::vector<const model::Sample*> samples;
  const auto add = [&](std::span<const model::Sample> of_process) {
    for (const model::Sample& sample : of_process) {
      if (sample.thread != facts.steps.thread && facts.steady.window.contains(sample.time))
        samples.push_back(&sample);
    }
  };
  add(facts.samples);
  std::ranges::for_each(facts.other_samples, add);
  return samples;
}

std::vector<const model::Sample*> other_holders_of_gil(const Facts& facts) {
  std::vector<const model::Sample*> holders;
  for (const model::Sample& sample : facts.samples) {
    if (sample.thread != facts.steps.thread && sample.gil == model::Gil::Held &&
        facts.steady.window.contains(sample.time))
      holders.push_back(&sample);
  }
  return holders;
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

void charge_waits_for_producers(Facts& facts) {
  const model::StackTable& table = facts.stacks;
  const auto is_wait = [&](const Charge& charge) { return waits_for_producer(charge, table); };
  if (total_ms(facts.ledger.where(is_wait)) < threshold::kWorthANote * facts.step_ms) return;
  std::vector<const model::Sample*> samples = samples_beside_the_loop(facts);
  keep_the_busy(samples);
  LoadingProfile profile = timeline::profile_of(samples, table, producing_frame);
  if (profile.samples < threshold::kFewestSamples) return;
  const Work work = work_of_helpers(profile, table);
  facts.ledger.relabel(is_wait, work);
  if (work == Work::ProducerWait) facts.producers = std::move(profile);
}

IntervalSet times_without_gil(const Facts& facts) {
  std::vector<Interval> times;
  for (const model::Sample* sample : other_holders_of_gil(facts))
    times.push_back({sample->time - kMillisecond, sample->time + kMillisecond});
  return IntervalSet(std::move(times));
}

void charge_waits_for_gil(Facts& facts) {
  if (!facts.setup.is_pytorch() || facts.setup.is_free_threaded) return;
  // On a device, the loop sleeps through a backward pass in any case.
  const auto is_model = [&](const Charge& charge) {
    return is_model_work(charge.work) && (!facts.is_on_device() || charge.work != Work::Backward);
  };
  facts.gil_holders =
      timeline::profile_of(other_holders_of_gil(facts), facts.stacks, bootstrap_frame);
  if (facts.gil_holders.samples < threshold::kFewestSamples) return;

  const IntervalSet times = times_without_gil(facts);
  std::set<model::StackId> in_model;
  for (const Charge* charge : facts.ledger.where(is_model)) in_model.insert(charge->stack);
  using enum model::ThreadState;
  std::map<model::ThreadState, int> all;
  std::map<model::ThreadState, int> without_gil;
  for (const model::Sample* sample : facts.steady_samples()) {
    if (!in_model.contains(sample->stack)) continue;
    ++all[sample->state];
    without_gil[sample->state] += times.contains(sample->time);
  }
  facts.ledger.reassign(is_model, WaitingForLock, Work::GilWait,
                        ratio(without_gil[WaitingForLock], all[WaitingForLock]));
  // Where the two share a core, the loop waits for that as well. Samples tell running from waiting
  // to run only in their totals, so the holder is charged with up to all the time that it ran.
  const int beside_holder = without_gil[Running] + without_gil[WaitingForCpu];
  facts.ledger.reassign(is_model, WaitingForCpu, Work::GilWait,
                        std::min(ratio(beside_holder, all[WaitingForCpu]), 1.0));
}

}  // namespace stoker::ledger
