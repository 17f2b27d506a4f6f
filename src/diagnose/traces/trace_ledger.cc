#include "diagnose/traces/trace_ledger.h"

#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

// Launching a kernel never takes this long, so longer gaps have some other cause.
IntervalSet brief_gaps(const IntervalSet& gaps) {
  std::vector<Interval> brief;
  std::copy_if(gaps.parts().begin(), gaps.parts().end(), std::back_inserter(brief),
               [](Interval gap) { return gap.length() <= threshold::kLongestLaunchGap; });
  return IntervalSet(std::move(brief));
}

}  // namespace

Ledger trace_ledger(const HostActivity& host, const DeviceActivity* device, int steps,
                    StackReader& reader) {
  IntervalSet cpu_operators;
  IntervalSet launching;
  IntervalSet blocked;
  if (device != nullptr) {
    std::vector<Interval> in_model;
    for (const HostStretch& stretch : host.stretches) {
      if (is_model_work(stretch.work)) in_model.push_back(stretch.time);
    }
    const IntervalSet starved_in_model = device->starved.within(IntervalSet(std::move(in_model)));
    cpu_operators = starved_in_model.within(host.in_cpu_operators);
    launching = brief_gaps(starved_in_model.without(cpu_operators));
    blocked = host.synchronising.within(device->useful);
  }
  std::map<std::pair<Work, model::StackId>, Charge> charges;
  for (const HostStretch& stretch : host.stretches) {
    const auto per_step = [&](const IntervalSet& times) {
      return to_ms(times.overlap(stretch.time)) / steps;
    };
    const double ms = to_ms(stretch.time.length()) / steps;
    Charge& charge = charges[{stretch.work, stretch.stack}];
    charge.work = stretch.work;
    charge.stack = stretch.stack;
    charge.user = reader.read(stretch.stack).user;
    charge.ms += ms;
    charge.exposed_ms += device == nullptr ? ms : per_step(device->starved);
    if (device == nullptr) continue;
    charge.collective_ms += per_step(device->held_by_collective);
    charge.copy_ms += per_step(device->held_by_copy);
    charge.launch_ms += per_step(launching);
    charge.cpu_operator_ms += per_step(cpu_operators);
    charge.blocked_ms += per_step(blocked);
  }
  std::vector<Charge> all;
  all.reserve(charges.size());
  for (auto& [key, charge] : charges) all.push_back(std::move(charge));
  return Ledger(std::move(all));
}

}  // namespace stoker::diagnose
