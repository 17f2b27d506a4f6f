#pragma once

#include <set>

#include "model/result/diagnosis.h"

namespace stoker::timeline {

enum class TrainerLibrary { Keras, Lightning, HuggingFace };

struct Recompilation {
  enum class Change { Unknown, Shape, Value, Graph };

  std::int64_t id = 0;
  std::string function;
  std::string guard;  // The compiler's own account of what changed.
  Change change = Change::Unknown;
  std::optional<model::Frame> where;
};

// How the job is divided between its ranks.
struct Parallelism {
  std::set<int> data_peers;  // Some of the ranks that are proved to be meant to read other data.
  bool is_only_by_data = false;
  bool splits_tensors = false;
  bool is_pipeline = false;
};

// How the job is set up. What the evidence does not show keeps its default.
struct Setup {
  model::Framework framework = model::Framework::PyTorch;
  bool uses_sessions = false;
  std::optional<model::Frame> eager_gradient;  // Where the loop takes gradients outside any graph.
  std::set<model::Frame> compiled_calls;
  std::vector<Recompilation> recompilations;

  // A library may run the loop, so that the user's innermost line is just the call that starts it.
  std::optional<TrainerLibrary> trainer;
  std::optional<model::Frame> trainer_started_at;

  int world_size = 1;
  Parallelism parallel;
  bool is_free_threaded = false;
  int torch_threads = 0;
  std::optional<model::ModelSummary> model;

  std::string visible_gpus;
  bool is_cpu_build = false;
  bool opened_gpu = false;
  bool blocks_launches = false;
  std::optional<model::Frame> anomaly_mode_at;
  std::optional<model::Frame> tracer;
  std::optional<std::string> why_input_is_hidden;

  bool is_pytorch() const { return framework == model::Framework::PyTorch; }
  bool is_jax() const { return framework == model::Framework::Jax; }
};

// The trainer's host, over the steady state.
struct Machine {
  struct Neighbour {
    std::string pid;
    std::string name;
    double cores = 0;
  };

  std::string name;
  model::HostSummary host;
  std::optional<double> cpus;  // Whatever the quota.
  double cpus_per_core = 1;
  int trainers = 1;
  std::vector<Neighbour> neighbours;  // The busiest first.
  std::optional<double> shm_free_bytes;

  std::string first_gpu;  // Its name, whether or not the job uses it.
  std::optional<model::GpuSummary> gpu;

  model::ProcessSummary trainer;
  int busy_threads = 0;  // The trainer's.
  bool is_swapped_out = false;

  bool is_throttled() const;
  bool has_neighbours() const;
  // Of the time in which the GPU is busy. Nothing if NVML does not say whose that is.
  std::optional<double> others_share_of_gpu() const;
  double idle_cores() const;
  double free_cores_per_trainer() const;
  // Whether NVML's busy time is this trainer's own.
  bool has_own_gpu() const { return gpu && gpu->sharing == model::Sharing::None; }
};

}  // namespace stoker::timeline
