#pragma once

#include <map>
#include <optional>
#include <set>

#include "diagnose/segments.h"
#include "diagnose/stack_reading.h"

namespace stoker::diagnose {

struct JobTraits {
  bool on_device = false;
  bool learns = false;
  bool has_optimizer_spans = false;
  bool loads_in_background = false;
  double sample_ms_per_batch = 0;  // What one sample stands for.
};

// Decides what work each sample of the training thread shows. A bare line of the user's can be the
// model's mathematics or slow Python, and only its samples as a whole tell which, so every sample
// must be studied before any is classified.
class Classifier {
 public:
  Classifier(const model::Sources& sources, StackReader& reader, JobTraits traits)
      : sources_(sources), reader_(reader), traits_(traits) {}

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

  Work classify_in_gap(const StackReading& reading, const Phase& phase);
  Work classify_beside_graphs(const StackReading& reading, const Phase& phase);
  bool is_under_tape(const StackReading& reading);
  Work classify_bare_line(const StackReading& reading, const Phase& phase);
  Work tensor_work(const StackReading& reading, const Phase& phase) const;
  LineKind kind_of(const model::Frame& frame, const Line& line) const;

  const model::Sources& sources_;
  StackReader& reader_;
  JobTraits traits_;
  std::map<const model::Frame*, Line> lines_;
  std::map<const model::Frame*, bool> under_tape_;
  std::set<const model::Frame*> framework_calls_;  // Such as `trainer.fit()`.
  std::set<std::string> training_functions_;       // Whatever their names suggest.
};

}  // namespace stoker::diagnose
