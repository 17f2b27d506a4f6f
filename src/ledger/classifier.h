#pragma once

#include <map>
#include <optional>
#include <set>

#include "attribution/stack_reading.h"
#include "timeline/timeline.h"

namespace stoker::ledger {

using attribution::StackReader;
using attribution::StackReading;
using attribution::Work;
using timeline::Phase;

// Decides what work each sample of the training thread shows. A bare line of the user's can be the
// model's mathematics or slow Python, and only its samples as a whole tell which, so every sample
// must be studied before any is classified.
class Classifier {
 public:
  Classifier(const timeline::Timeline& timeline, StackReader& reader, std::size_t samples);

  void study(const model::Sample& sample, const Phase& phase);
  Work classify(const model::Sample& sample, const Phase& phase, bool device_is_busy);

 private:
  enum class LineKind { Python, TensorOperation, Copy, WeightUpdate, Logging, Saving };

  struct Line {
    int samples = 0;
    int holding_gil = 0;
    int asleep = 0;
    int locked = 0;
    bool in_model = false;
    std::optional<LineKind> kind;
  };

  bool waits_for_jax(const model::Sample& sample, const StackReading& reading) const;
  bool is_in_ordinary_step(const model::Sample& sample) const;
  bool is_truly_in_backward(const attribution::StackReading& reading);
  Work classify_in_gap(const StackReading& reading, const Phase& phase);
  Work classify_beside_graphs(const StackReading& reading, const Phase& phase);
  bool is_under_tape(const StackReading& reading);
  Work classify_bare_line(const StackReading& reading, const Phase& phase);
  Work tensor_work(const StackReading& reading, const Phase& phase) const;
  LineKind kind_of(const model::Frame& frame, const Line& line) const;

  const timeline::Timeline& timeline_;
  const attribution::Program& program_;
  const timeline::Setup& setup_;
  StackReader& reader_;
  bool on_device_;
  bool learns_;
  bool has_optimizer_spans_;
  bool loads_in_background_;
  double sample_ms_per_batch_;  // What one sample stands for.
  double usual_step_ms_;
  std::map<const model::Frame*, Line> lines_;
  std::map<const model::Frame*, bool> under_tape_;
  std::set<const model::Frame*> framework_calls_;  // Such as `trainer.fit()`.
  std::set<std::string> training_functions_;       // Whatever their names suggest.
  std::map<const model::Frame*, int> backward_samples_by_line_;
  int backward_samples_ = 0;
  // Of each function that is named like an evaluation: its samples that look like one, less the
  // rest.
  std::map<std::string, int> evaluation_votes_;
  std::map<model::StackId, bool> lacks_gradients_;
};

}  // namespace stoker::ledger
