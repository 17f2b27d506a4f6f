#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/ledger.h"
#include "diagnose/loaders.h"
#include "diagnose/steady_state.h"

namespace stoker::diagnose {

// All that is known of one training process in its steady state: what the rules work from.
// It points into the run.
struct Training {
  const model::Run& run;
  const model::Process& process;
  Steps steps;
  SteadyState steady;
  int trainers_on_host = 1;

  double step_ms = 0;
  std::vector<Loader> loaders;  // The main one first.
  LoadingProfile gil_holders;
  LoadingProfile producers;  // The user's own threads and processes that the loop waits for.
  std::string device_name;   // Empty for a job on the CPU.
  std::optional<DeviceTimeline> device;
  std::vector<Segment> segments;
  Ledger ledger;
  const model::TraceSummary* trace = nullptr;  // If all this comes from a profiler's trace.
  std::optional<double> profiler_ms;  // What the profiler added to the step, where that is known.
  model::HostSummary host;
  std::optional<model::GpuSummary> gpu;
  bool costs_are_ceilings = false;  // Only NVML says when the device was idle.
  double unplaced_idle_ms = 0;      // NVML counts it, and timing events do not show it.

  // On a device that could not be timed, no wait is known to cost anything.
  bool costs_are_known() const { return device_name.empty() || device.has_value(); }
  double per_step(double count) const { return count / steady.steps; }
  std::vector<const model::Span*> steady_spans(model::SpanKind kind) const;
  // The share of the steady state's backward passes that had this flag.
  double share_of_passes_with(model::SpanFlag flag) const;
};

// `training.steady` must hold some steps.
void measure(Training& training);

}  // namespace stoker::diagnose
