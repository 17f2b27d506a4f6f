#pragma once

#include "ledger/ledger.h"
#include "model/thresholds.h"

namespace stoker::ledger {

using timeline::Loader;
using timeline::LoadingProfile;
using timeline::Origin;

// One loader, and what it costs per step.
struct Input {
  const Loader& loader;
  Entries wait;  // For batches from the running loader.
  Entries restart;
  Entries sampler;
  double wait_ms = 0;
  double first_batch_ms = 0;  // The part of `wait_ms` that is for the first batch of a pass.
  double batches_per_step = 0;
  double use_ms = 0;  // How long the loop would take over one batch if it never waited.

  double wait_ms_per_batch() const { return wait_ms / batches_per_step; }
  // Whether the wait for tf.data is no more than it costs to ask for a batch that is ready.
  bool is_price_of_asking() const {
    return loader.kind == Loader::Kind::TfData && wait_ms_per_batch() < threshold::kHandoverMs;
  }
};

// A timeline whose time is accounted for: all that rules and forecasts read. It points into itself.
struct Facts : timeline::Timeline {
  Ledger ledger;
  std::vector<Input> inputs;  // One for each loader.
  std::optional<model::Account> account;
  LoadingProfile gil_holders;
  LoadingProfile producers;         // The user's own threads and processes that the loop waits for.
  bool costs_are_ceilings = false;  // Only NVML says when the device was idle.
  double unplaced_idle_ms = 0;      // NVML counts it, and timing events do not show it.

  // `steady` must hold some steps.
  explicit Facts(Timeline timeline);
  Facts(const Facts&) = delete;

  double idle_ms() const { return ledger.total(&Charge::idle_ms); }
  double device_ms() const { return std::max(step_ms - idle_ms(), 0.0); }
  double cpu_wait_ms() const {
    return total_ms(ledger.exposed_in_model(model::ThreadState::WaitingForCpu));
  }
  model::Stack stack_of(const Charge& charge) const { return stacks.stack(charge.stack); }

  // Of garbage collection's time, the share that calls to gc.collect() take.
  double explicit_share_of_gc() const;
  // The steady state's one full collection, if start-up's objects brought it on and the loop makes
  // too few to bring on another soon; else null.
  const model::Span* collection_owed_to_start_up() const;
  // Whether garbage collection costs anything without that one.
  bool collects_often() const;
};

// The memory that the model's device still has free, if that is known.
std::optional<double> spare_memory(const Facts& facts);

// Where the loop waits for a thread or process of the job that is no loader's, charges the wait to
// what that one is doing: saving, logging, or else making batches.
void charge_waits_for_producers(Facts& facts);
// Checkpoint or Logging if that is what these threads mostly do, and else ProducerWait.
Work work_of_helpers(const LoadingProfile& profile, const model::StackTable& table);
// Takes out of the model's time what it spent waiting while another thread held the GIL.
void charge_waits_for_gil(Facts& facts);
// When another thread of the trainer's was seen to hold the GIL.
IntervalSet times_without_gil(const Facts& facts);

// Timing events cannot see between the model's kernels, and NVML cannot see what the host was doing
// while the device was idle. This settles the exposed time from whichever there are.
void settle_exposure(Facts& facts);

}  // namespace stoker::ledger
