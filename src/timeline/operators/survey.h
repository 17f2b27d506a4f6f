#pragma once

#include "model/evidence/events.h"
#include "model/evidence/operators.h"

namespace stoker::timeline {

struct OptimizerFacts {
  std::string kind;
  bool is_fused = false;
  bool can_fuse = false;
  bool goes_one_by_one = false;  // The script forbids `foreach`.
  bool has_momentum = false;
  double tensors = 0;
  double elements = 0;
  std::optional<model::Frame> place;
};

// One that is trained with dense gradients.
struct EmbeddingTable {
  std::string name;
  double rows = 0;
  double width = 0;
  double used = 0;  // Lookups in a step.
  std::optional<model::Frame> place;
};

// Means over the batches that were measured.
struct Padding {
  bool is_tokens = false;
  double rows = 0;
  double length = 0;
  double longest = 0;
  double real = 0;                                           // In a whole batch.
  std::vector<std::pair<std::int64_t, std::int64_t>> sizes;  // The rows and the length of each.

  double real_share() const { return real / (rows * length); }
};

// Medians, from one backward pass to the next.
struct Allocations {
  double faults = 0;
  double system_share = 0;  // Of the process's CPU time.
  double retries = 0;
};

// What was seen inside the model. Counts and times are for one step.
struct Survey {
  // In the order of the reasons in report/words/gaps.cc.
  enum class Untimed { NotSeen, TooShort, Off, OnGpu, Profiled, Large, Failed };

  bool is_taken = false;
  std::optional<Untimed> untimed = Untimed::NotSeen;
  std::string why_skipped;
  std::vector<model::OperatorGroup> operators;
  std::optional<model::Peak> peak;
  std::string gpu;
  std::optional<double> used_share;  // Of the GPU's memory.
  bool is_compiled = false;
  bool allows_tf32_products = false;
  bool allows_tf32_convolutions = false;
  std::optional<bool> searches_kernels;  // cudnn.benchmark.

  // Of the arithmetic, in frameworks whose operators are not listed.
  model::NumberType type = model::NumberType::Unknown;
  std::optional<model::Frame> called_at;  // Where the batch goes into the model.
  std::optional<double> batch_size;
  double batches = 0;
  std::optional<double> tokens;  // In a batch, with its padding.
  bool has_new_shapes = false;   // No two of its batches were alike.
  bool has_one_shape = false;
  std::optional<double> channels_first_share;  // Of the two-dimensional convolutions.
  double checkpointed_share = 0;
  std::optional<model::Frame> checkpointed_at;

  std::vector<OptimizerFacts> optimizers;
  std::vector<EmbeddingTable> tables;
  std::optional<Padding> padding;
  bool saw_batches = false;
  std::optional<Allocations> allocations;
  std::vector<double> losses;  // Only in a trial.
};

// `passes_per_step` is of backward passes.
Survey read_survey(const std::vector<model::Note>& notes, double passes_per_step);

// A recording keeps each group that the profiler timed as a note.
model::Note note_on(const model::OperatorGroup& group, Nanos time);

}  // namespace stoker::timeline
