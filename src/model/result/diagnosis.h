#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence/bucket.h"
#include "model/evidence/device_use.h"
#include "model/evidence/run.h"
#include "model/result/charts.h"
#include "model/result/finding.h"
#include "model/result/forecasts.h"
#include "model/result/gap.h"

namespace stoker::model {

// The first that applies is given.
enum class Verdict { Failed, Hung, Faulty, Slow, Healthy, Unknown };

constexpr std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::Failed: return "failed";
    case Verdict::Hung: return "hung";
    case Verdict::Faulty: return "faulty";
    case Verdict::Slow: return "slow";
    case Verdict::Healthy: return "healthy";
    case Verdict::Unknown: break;
  }
  return "unknown";
}

enum class StepSource { Optimizer, Batch, Backward, Profiler, Samples };

// Their traces do not tell TensorFlow from JAX.
enum class Framework { PyTorch, TensorFlow, Jax, TensorFlowOrJax };

struct StepSummary {
  int count = 0;
  int steady_count = 0;  // Those that the figures come from.
  int warmup_count = 0;
  double mean_ms = 0;
  double median_ms = 0;
  StepSource source = StepSource::Optimizer;
  std::optional<double> batches_per_step;
  std::optional<double> samples_per_s;
  std::optional<double> tokens_per_s;  // Without padding.
};

struct EpochProjection {
  double seconds = 0;
  bool has_restart = false;  // The steady state held the start of an epoch.
  bool has_validation = false;
  bool has_saves = false;
};

// From launch to end, in this order.
enum class RunPart { Imports, StartUp, WarmUp, Steps, Evaluation, Saves, Idle, Ending };
using RunSeconds = std::map<RunPart, double>;

struct LoadingStage {
  enum class Kind { Open, Decode, Transform, Format, Collate, Other };
  Kind kind = Kind::Other;
  std::string transform;  // Its class, or its function.
  double share = 0;
};

struct LoaderSummary {
  std::optional<Location> where;
  std::string dataset;
  bool training = true;
  int workers = 0;
  std::optional<std::int64_t> batch_size;
  std::optional<std::int64_t> prefetch_factor;
  std::optional<std::int64_t> batches_per_epoch;
  bool persistent_workers = false;
  bool pin_memory = false;
  bool iterable = false;
  std::optional<double> item_ms;
  std::optional<double> collate_ms;  // Per batch.
  std::optional<double> top_samples_per_s;
  std::vector<LoadingStage> stages;  // The costliest first.
};

struct ParameterCount {
  std::string name;
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
};

struct ModelSummary {
  ParameterCount whole;
  std::vector<ParameterCount> modules;
};

// Per step.
struct OperatorRow {
  std::string name;
  OperatorKind kind = OperatorKind::Other;
  Bucket phase = Bucket::Forward;
  NumberType type = NumberType::Unknown;
  std::string module;
  std::optional<Location> where;
  double calls = 0;
  double ms = 0;
  std::optional<double> flops;
  std::optional<double> bytes;
};

struct OperatorSummary {
  bool is_estimated = false;
  std::vector<OperatorRow> rows;  // The costliest first.
  std::optional<Peak> peak;
  std::optional<double> flops_per_step;
  std::optional<double> peak_share;
};

// In whose terms advice is given. The sentences in report/words/advice.cc follow this order.
enum class Style { Loop, Lightning, Trainer, Keras, Jax };

// Over the steady state.
struct HostSummary {
  std::optional<double> cores;  // Those that the job may use, within any quota.
  std::optional<double> job_cores;
  std::optional<double> other_cores;
  std::optional<double> throttled_share;
  std::optional<double> stolen_share;  // Of the CPU time that the machine asked its hypervisor for.
  std::optional<double> idle_cores_outside;  // Of its affinity, and within its cpuset.
  std::optional<double> swapped_in_bytes_per_s;
  std::optional<double> available_bytes;
  std::optional<double> read_bytes_per_s;
  std::optional<double> written_bytes_per_s;
};

struct ProcessSummary {
  int pid = 0;
  std::string role;
  std::optional<double> cores;
  std::optional<double> cpu_wait_share;
  std::optional<double> resident_bytes;
  std::optional<double> read_bytes_per_s;
  std::optional<double> written_bytes_per_s;
};

struct HotLine {
  Location where;
  double share = 0;
};

// What was looked at and costs little.
enum class Checked {
  DataLoading,
  Checkpoints,
  Logging,
  GpuClocks,
  GarbageCollection,
  HostLoad,
  Padding,
  Precision,
  Kernels,
  Optimizer,
  Allocation,
  StepTrend,
  MemoryTrend
};

struct JobSummary {
  std::vector<std::string> command;
  std::string folder;
  std::optional<Ending> ending;
  bool failed = false;  // An end that the user asked for is no failure.
  std::string exception;
  bool raised_in_worker = false;
  std::optional<int> raised_on_rank;
  std::optional<Location> exception_at;
  std::string exception_text;         // In full, with its causes.
  bool follows_from_another = false;  // As a lost connection does from another rank's death.
  std::size_t recording = 0;          // Which of the job's this is from.
};

struct RankSummary {
  int rank = 0;
  std::string host;
  std::optional<double> step_ms;
  Buckets ledger_ms;
  std::optional<Buckets> exposed_ms;
  std::optional<Cause> cause;  // Of its costliest problem.
  std::optional<int> last_at_collectives;
};

struct Diagnosis {
  Verdict verdict = Verdict::Unknown;
  std::optional<Observation<Notice>> reason;  // Unless it is slow or healthy.
  // With the findings, these three decide it.
  std::optional<Observation<Notice>> failure;
  Notices doubts;  // What keeps a job without problems from being called healthy.
  std::optional<Finding>
      model_bound;  // What is said if it is healthy. Absent if it was not judged.
  Framework framework = Framework::PyTorch;
  std::optional<JobSummary> job;
  std::vector<std::string> sources;  // The files and folders that were read.

  int rank = 0;  // Whose steps and ledger these are.
  int rank_count = 1;
  std::optional<double> collective_timeout_s;
  std::string host_name;
  std::vector<RankSummary> ranks;  // If there are several.
  std::optional<StepSummary> steps;
  std::optional<double> startup_s;
  std::optional<double> warmup_s;
  RunSeconds run_s;
  double steps_in_run = 0;  // At least an epoch's, if the job was stopped early.
  int data_shares = 1;      // The ranks, or groups of them, whose samples the rates add up.
  std::optional<EpochProjection> epoch;
  Buckets ledger_ms;
  std::optional<Buckets> exposed_ms;

  std::vector<LoaderSummary> loaders;
  std::optional<ModelSummary> model;
  std::optional<OperatorSummary> operators;
  Style trainer = Style::Loop;
  std::vector<double> losses;  // The first ones, in a trial.
  std::optional<HostSummary> host;
  std::vector<ProcessSummary> processes;
  std::vector<HotLine> hot_lines;  // When there are no steps to divide the time by.

  std::vector<GpuSummary> gpus;
  std::vector<DeviceUse> devices;
  std::optional<TraceSummary> trace;
  Charts charts;
  std::vector<Finding> findings;
  Forecasts forecasts;
  std::vector<Checked> fine;
  std::vector<Observation<Gap>> not_measured;
  Notices warnings;
  std::map<std::string, std::int64_t> counters;
};

}  // namespace stoker::model
