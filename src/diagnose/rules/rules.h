#pragma once

#include <optional>
#include <vector>

#include "diagnose/training.h"
#include "model/finding.h"

// A rule is a pure function that gives a finding with its cost, or abstains. Each charges only for
// its own kind of work. How much a cost matters is decided in one place, by `apply_rules`.
namespace stoker::diagnose::rules {

using MaybeFinding = std::optional<model::Finding>;

MaybeFinding python_in_step(const Training& training);
MaybeFinding slow_producer(const Training& training);
MaybeFinding gil_contention(const Training& training);
MaybeFinding frequent_evaluation(const Training& training);
MaybeFinding checkpoint_stall(const Training& training);
MaybeFinding logging_stall(const Training& training);
MaybeFinding debug_mode(const Training& training);
MaybeFinding recompilation(const Training& training);
MaybeFinding starved_trainer(const Training& training);
MaybeFinding launch_bound(const Training& training);
MaybeFinding device_sync(const Training& training);
MaybeFinding slow_transfer(const Training& training);
MaybeFinding op_on_cpu(const Training& training);
MaybeFinding communication_bound(const Training& training);
MaybeFinding gpu_shared(const Training& training);
MaybeFinding gpu_throttled(const Training& training);
MaybeFinding cpu_fallback(const Training& training);
MaybeFinding swapping_trainer(const Training& training);
MaybeFinding growing_workers(const Training& training);
MaybeFinding traced_wait(const Training& training);
MaybeFinding model_bound(const Training& training);

// The idle time between kernels that the host could have hidden, had it not waited for the device.
double cost_of_synchronising_ms(const Training& training);

bool is_cpu_shortage(const model::Finding& finding);
void limit_to_time_off_the_cpu(const Training& training, model::Finding& finding);
int busy_threads_of(const model::Process& process, Interval window);
int threads_in_torch(const Training& training);  // 0 if unknown.

// Adds `gc-pauses`, less the collections that are part of another finding's cost.
void charge_for_collections(const Training& training, std::vector<model::Finding>& findings);

// Why a wait for a CPU, or for the disk, may have cost this much.
MaybeFinding oversubscription(const Training& training, double cost_ms);
MaybeFinding swapping(const Training& training, const std::vector<const model::Process*>& processes,
                      double cost_ms);

// One loader, and what it costs per step.
struct Input {
  const Training& training;
  const Loader& loader;
  double wait_ms = 0;  // For batches from the running loader.
  double restart_ms = 0;
  double sampler_ms = 0;
  double batches_per_step = 0;
  double first_batch_ms = 0;  // The part of `wait_ms` that is for the first batch of a pass.
  double use_ms = 0;          // How long the loop would take over one batch if it never waited.

  double wait_ms_per_batch() const { return wait_ms / batches_per_step; }
};

// The hook's note on this loader, or null.
const model::Note* note_on_loader(const Input& input, std::string_view topic);

Input input_of(const Training& training, const Loader& loader);

MaybeFinding worker_restart(const Input& input);
MaybeFinding slow_sampler(const Input& input);

// Explanations of the wait, of which the first that applies is taken.
MaybeFinding native_loader_wait(const Input& input);
MaybeFinding starved_workers(const Input& input);
MaybeFinding slow_storage(const Input& input);
MaybeFinding sampled_bursts(const Input& input);
MaybeFinding costly_handover(const Input& input);
MaybeFinding bursty_input(const Input& input);
MaybeFinding slow_collate(const Input& input);
MaybeFinding slow_item_line(const Input& input);
MaybeFinding too_few_workers(const Input& input);
MaybeFinding slow_item(const Input& input);

// The findings that are worth reporting, with their severity, costliest first.
std::vector<model::Finding> apply_rules(const Training& training);
// Drops small costs, sets severities and ceilings, and sorts.
void grade(std::vector<model::Finding>& findings, double step_ms);

}  // namespace stoker::diagnose::rules
