#include "ledger/ledger.h"

#include <bit>
#include <tuple>

#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::ledger {
namespace {

using timeline::DeviceTimeline;
using timeline::Segment;

// The columns of a charge that only a trace can fill.
constexpr std::pair<IntervalSet DeviceTimeline::*, double Charge::*> kTracedColumns[] = {
    {&DeviceTimeline::held_by_collective, &Charge::collective_ms},
    {&DeviceTimeline::held_by_copy, &Charge::copy_ms},
    {&DeviceTimeline::between_launches, &Charge::launch_ms},
    {&DeviceTimeline::under_cpu_operators, &Charge::cpu_operator_ms},
    {&DeviceTimeline::blocking, &Charge::blocked_ms}};

struct Exposure {
  double timed = 0;
  double idle = 0;

  void add(const Exposure& other) {
    timed += other.timed;
    idle += other.idle;
  }
};

// The segments of one phase that are alike in length.
struct Stratum {
  double nanos = 0;
  double nanos_past_backlog = 0;
  Exposure exposure;
  Charge traced;
  std::vector<const model::Sample*> samples;
};

using Strata = std::map<Phase, std::map<int, Stratum>>;

// A new class for every factor of four above a millisecond.
int length_class(Nanos length) {
  return (static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length / kMillisecond))) + 1) /
         2;
}

Strata stratify(const std::vector<Segment>& segments,
                const std::vector<const model::Sample*>& samples, const DeviceTimeline* device) {
  Strata strata;
  auto sample = samples.begin();
  for (const auto& [time, phase] : segments) {
    Stratum& stratum = strata[phase][length_class(time.length())];
    stratum.nanos += time.length();
    for (; sample != samples.end() && (*sample)->time < time.end; ++sample) {
      if ((*sample)->time >= time.start) stratum.samples.push_back(*sample);
    }
    if (device == nullptr) continue;
    stratum.exposure.add({static_cast<double>(device->timed.overlap(time)),
                          static_cast<double>(device->idle.overlap(time))});
    for (const auto& [times, column] : kTracedColumns)
      stratum.traced.*column += to_ms((device->*times).overlap(time));
    stratum.nanos_past_backlog += std::max<Nanos>(time.length() - device->long_backlog, 0);
  }
  return strata;
}

// A stratum too brief to have been sampled is taken to be like the nearest that was.
const std::vector<const model::Sample*>& samples_for(int length,
                                                     const std::map<int, Stratum>& phase) {
  const Stratum* nearest = &phase.at(length);
  for (int distance = 1; distance <= 2 && nearest->samples.empty(); ++distance) {
    for (const int other : {length - distance, length + distance}) {
      if (nearest->samples.empty() && phase.contains(other)) nearest = &phase.at(other);
    }
  }
  return nearest->samples;
}

class Accountant {
 public:
  Accountant(int steps, Classifier& classifier, StackReader& reader, const DeviceTimeline* device,
             bool has_device)
      : steps_(steps),
        classifier_(classifier),
        reader_(reader),
        device_(device),
        has_device_(has_device) {}

  // Returns how the stratum divides between the buckets.
  model::Buckets charge(const Phase& phase, const Stratum& stratum,
                        const std::vector<const model::Sample*>& samples) {
    const double ms = to_ms(stratum.nanos) / steps_;
    if (samples.empty()) {
      Charge& charge = charge_for(phase.work, phase, phase.stack);
      add(charge, ms, exposed_share(stratum));
      for (const auto& [times, column] : kTracedColumns)
        charge.*column += stratum.traced.*column / steps_;
      return {{bucket_of(phase.work, phase.evaluating), 1}};
    }
    // Only between spans can lines differ: one waits for the device, and the next keeps it waiting.
    std::map<const model::Frame*, Exposure> lines;
    int timed_samples = 0;
    for (const model::Sample* sample : samples) {
      if (device_ == nullptr || !phase.is_gap() || !device_->timed.contains(sample->time)) continue;
      lines[reader_.read(sample->stack).user].add(
          {1, device_->idle.contains(sample->time) ? 1.0 : 0.0});
      ++timed_samples;
    }
    model::Buckets shares;
    for (const model::Sample* sample : samples) {
      const Exposure line = lines[reader_.read(sample->stack).user];
      const bool is_most_of_stratum = line.timed >= 0.9 * timed_samples;
      const double exposed = line.timed >= threshold::kFewestTimedSamples && !is_most_of_stratum
                                 ? line.idle / line.timed
                                 : exposed_share(stratum);
      const Work work = classifier_.classify(
          *sample, phase, device_ == nullptr ? has_device_ : exposed < threshold::kHiddenBelow);
      Charge& charge = charge_for(work, phase, sample->stack);
      add(charge, ms / samples.size(), exposed);
      ++charge.samples;
      ++charge.samples_by_state[sample->state];
      shares[bucket_of(work, phase.evaluating)] += 1.0 / samples.size();
    }
    return shares;
  }

  std::vector<Charge> charges() const {
    std::vector<Charge> all;
    all.reserve(charges_.size());
    for (const auto& [key, charge] : charges_) all.push_back(charge);
    return all;
  }

 private:
  static void add(Charge& charge, double ms, double exposed_share) {
    charge.ms += ms;
    charge.exposed_ms += ms * exposed_share;
  }

  // What was never timed is exposed at least once the device has worked off a long backlog.
  double exposed_share(const Stratum& stratum) const {
    if (device_ == nullptr) return 1;
    if (stratum.exposure.timed > 0) return stratum.exposure.idle / stratum.exposure.timed;
    return ratio(stratum.nanos_past_backlog, stratum.nanos);
  }

  Charge& charge_for(Work work, const Phase& phase, model::StackId stack) {
    const Charge fresh{work, phase.loader, phase.evaluating, stack, reader_.read(stack).user};
    return charges_.try_emplace({work, phase.loader, phase.evaluating, stack}, fresh).first->second;
  }

  int steps_;
  Classifier& classifier_;
  StackReader& reader_;
  const DeviceTimeline* device_;
  bool has_device_;
  std::map<std::tuple<Work, int, bool, model::StackId>, Charge> charges_;
};

}  // namespace

double Charge::exposed_ms_in(model::ThreadState state) const {
  const auto found = samples_by_state.find(state);
  return found == samples_by_state.end() ? 0 : exposed_ms * ratio(found->second, samples);
}

Ledger::Ledger(const timeline::Timeline& timeline) {
  const std::vector<const model::Sample*> samples = timeline.steady_samples();
  const DeviceTimeline* device = timeline.device ? &*timeline.device : nullptr;
  StackReader reader(timeline.stacks, timeline.setup.tracer,
                     timeline.share_of_passes_with(model::kProfilerOn) > 0);
  Classifier classifier(timeline, reader, samples.size());
  const Strata strata = stratify(timeline.segments, samples, device);
  for (const auto& [phase, by_length] : strata) {
    for (const auto& [length, stratum] : by_length) {
      for (const model::Sample* sample : stratum.samples) classifier.study(*sample, phase);
    }
  }
  Accountant accountant(timeline.steady.steps, classifier, reader, device, timeline.is_on_device());
  for (const auto& [phase, by_length] : strata) {
    for (const auto& [length, stratum] : by_length) {
      shares_[{phase, length}] = accountant.charge(phase, stratum, samples_for(length, by_length));
    }
  }
  charges_ = accountant.charges();
}

void Ledger::reassign(const std::function<bool(const Charge&)>& from, Work to, double share) {
  move([&](const Charge& charge) { return from(charge) ? share : 0; }, to);
}

void Ledger::reassign(const std::function<bool(const Charge&)>& from, model::ThreadState state,
                      Work to, double share) {
  const auto samples_of = [&](const Charge& charge) {
    const auto found = charge.samples_by_state.find(state);
    return found != charge.samples_by_state.end() && from(charge) ? share * found->second : 0;
  };
  move([&](const Charge& charge) { return ratio(samples_of(charge), charge.samples); }, to);
  for (Charge& charge : charges_) {
    if (const double moved = samples_of(charge); moved > 0) {
      charge.samples -= moved;
      charge.samples_by_state[state] -= moved;
    }
  }
}

void Ledger::move(const Amount& share_of, Work to) {
  move_shares(share_of, to);
  std::vector<Charge> moved;
  for (Charge& charge : charges_) {
    const double share = share_of(charge);
    if (share <= 0) continue;
    moved.push_back({to, charge.loader, charge.evaluating, charge.stack, charge.user,
                     charge.ms * share, charge.exposed_ms * share});
    charge.ms *= 1 - share;
    charge.exposed_ms *= 1 - share;
  }
  charges_.insert(charges_.end(), moved.begin(), moved.end());
}

void Ledger::relabel(const std::function<bool(const Charge&)>& from, Work to) {
  move_shares([&](const Charge& charge) { return from(charge) ? 1 : 0; }, to);
  for (Charge& charge : charges_) {
    if (from(charge)) charge.work = to;
  }
}

void Ledger::move_shares(const Amount& share_of, Work to) {
  const model::Buckets whole = by_bucket(&Charge::ms);
  model::Buckets share_moved;
  for (const Charge& charge : charges_) {
    const model::Bucket bucket = bucket_of(charge.work, charge.evaluating);
    if (const double share = share_of(charge); share > 0)
      share_moved[bucket] += ratio(charge.ms * share, whole.at(bucket));
  }
  for (auto& [stratum, shares] : shares_) {
    for (const auto& [bucket, part] : share_moved) {
      if (!shares.contains(bucket)) continue;
      const double taken = shares[bucket] * part;
      shares[bucket] -= taken;
      shares[bucket_of(to, false)] += taken;
    }
  }
}

Charges Ledger::where(const std::function<bool(const Charge&)>& wanted) const {
  Charges found;
  for (const Charge& charge : charges_) {
    if (wanted(charge)) found.push_back(&charge);
  }
  return found;
}

Charges Ledger::of(Work work) const {
  return where([work](const Charge& charge) { return charge.work == work; });
}

model::Buckets Ledger::by_bucket(const Amount& amount) const {
  model::Buckets buckets = {{model::Bucket::Unexplained, 0}};
  for (const Charge& charge : charges_)
    buckets[bucket_of(charge.work, charge.evaluating)] += amount(charge);
  return buckets;
}

double Ledger::total(const Amount& amount) const {
  double sum = 0;
  for (const Charge& charge : charges_) sum += amount(charge);
  return sum;
}

const model::Buckets& Ledger::shares_in(const Segment& segment) const {
  return shares_.at({segment.phase, length_class(segment.time.length())});
}

model::Bucket bucket_of(Work work, bool evaluating) {
  using model::Bucket;
  const Bucket own = attribution::bucket_of(work);
  const bool stands_apart = own == Bucket::Checkpoint || own == Bucket::Logging ||
                            own == Bucket::Gc || own == Bucket::Compile || own == Bucket::Debug;
  return evaluating && !stands_apart ? Bucket::Evaluation : own;
}

double total_ms(const Charges& charges) {
  double total = 0;
  for (const Charge* charge : charges) total += charge->ms;
  return total;
}

double exposed_ms(const Charges& charges) {
  double total = 0;
  for (const Charge* charge : charges) total += charge->exposed_ms;
  return total;
}

}  // namespace stoker::ledger
