#include <algorithm>

#include "base/statistics.h"
#include "ledger/facts.h"

namespace stoker::ledger {
namespace {

bool may_wait_for_device(const Charge& charge) {
  return charge.work == Work::DeviceWait || charge.work == Work::Transfer;
}

// Without events, all host work outside the model could be exposed, up to the device's idle time.
void cap_by_idle_time(Ledger& ledger, double idle_ms) {
  ledger.change_each([](Charge& charge) {
    if (charge.work == Work::DeviceWait) charge.exposed_ms = 0;
  });
  // A copy may only be absorbing queued work, so other work is blamed first.
  for (const bool copies : {false, true}) {
    const auto counts = [&](const Charge& each) {
      return !is_model_work(each.work) && (each.work == Work::Transfer) == copies;
    };
    const double outside_ms = exposed_ms(ledger.where(counts));
    const double share = std::min(ratio(idle_ms, outside_ms), 1.0);
    ledger.change_each([&](Charge& charge) { charge.exposed_ms *= counts(charge) ? share : 1; });
    idle_ms -= share * outside_ms;
  }
}

}  // namespace

void settle_exposure(Facts& facts) {
  if (!facts.machine.has_own_gpu()) return;
  Ledger& ledger = facts.ledger;
  const double idle_ms = (1 - facts.machine.gpu->busy_percent.value_or(0) / 100) * facts.step_ms;
  if (!facts.device) {
    facts.device.emplace();
    facts.costs_are_ceilings = true;
    cap_by_idle_time(ledger, idle_ms);
  }
  // Where no event met an idle device, events make part of a wait for it look idle.
  const double in_waits_ms = exposed_ms(ledger.of(Work::DeviceWait));
  ledger.change_each([share = std::min(ratio(idle_ms, in_waits_ms), 1.0)](Charge& charge) {
    if (charge.work == Work::DeviceWait) charge.exposed_ms *= share;
  });
  const double in_model_ms =
      exposed_ms(ledger.where([](const Charge& each) { return is_model_work(each.work); }));
  const double outside_ms = ledger.total(&Charge::exposed_ms) - in_model_ms;
  const double hidden_model_ms =
      total_ms(ledger.where([](const Charge& each) { return is_model_work(each.work); })) -
      in_model_ms;
  facts.unplaced_idle_ms =
      std::max(std::min(idle_ms - outside_ms - in_model_ms, hidden_model_ms), 0.0);
  const double share = std::clamp(ratio(idle_ms - outside_ms, in_model_ms), 0.0, 1.0);
  ledger.change_each([&](Charge& charge) {
    if (is_model_work(charge.work)) charge.launch_ms = charge.exposed_ms *= share;
    // With the device idle, a tensor operation on a bare line is a launch like the model's own.
    if (charge.work == Work::DeviceWait) charge.launch_ms = charge.exposed_ms;
    if (may_wait_for_device(charge)) charge.blocked_ms = charge.ms - charge.exposed_ms;
  });
}

}  // namespace stoker::ledger
