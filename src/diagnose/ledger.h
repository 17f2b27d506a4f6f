#pragma once

#include <functional>
#include <map>
#include <vector>

#include "diagnose/classifier.h"
#include "diagnose/device_timeline.h"

namespace stoker::diagnose {

// A share of the average step.
struct Charge {
  Work work = Work::Unexplained;
  int loader = 0;
  bool evaluating = false;
  model::StackId stack = model::kNoStack;
  const model::Frame* user = nullptr;
  double ms = 0;
  double exposed_ms = 0;  // With no device, all of it.
  double samples = 0;
  std::map<model::ThreadState, double> samples_by_state;

  // More idle time, in which work was queued behind a collective or a copy.
  double collective_ms = 0;
  double copy_ms = 0;
  // Parts of `exposed_ms`: between the model's kernels, and under its operators on the CPU.
  double launch_ms = 0;
  double cpu_operator_ms = 0;
  double blocked_ms = 0;  // In a synchronisation, while the device worked.

  double idle_ms() const { return exposed_ms + collective_ms + copy_ms; }
  double exposed_ms_in(model::ThreadState state) const;
};

using Charges = std::vector<const Charge*>;

// Every millisecond of the average step, charged exactly once.
//
// The hook's spans give each phase's time exactly. Samples divide it within the phase, apart for
// short and long segments, so that a rare stall is weighed by the clock and not by luck.
class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(std::vector<Charge> charges) : charges_(std::move(charges)) {}
  Ledger(const std::vector<Segment>& segments, const std::vector<model::Sample>& samples, int steps,
         Classifier& classifier, StackReader& reader, const DeviceTimeline* device,
         bool has_device);

  // For work that neither spans nor samples can tell from the work around it.
  void reassign(const std::function<bool(const Charge&)>& from, Work to, double share);
  // The same for whole charges, which keep their samples.
  void relabel(const std::function<bool(const Charge&)>& from, Work to);

  void change_each(const std::function<void(Charge&)>& change) {
    for (Charge& charge : charges_) change(charge);
  }

  const std::vector<Charge>& charges() const { return charges_; }
  Charges of(Work work) const;
  Charges where(const std::function<bool(const Charge&)>& wanted) const;
  model::Buckets by_bucket(const std::function<double(const Charge&)>& amount) const;
  double total(const std::function<double(const Charge&)>& amount) const;
  // How segments like this one divide between the buckets.
  model::Buckets shares_in(const Segment& segment) const;

 private:
  void move_shares(const std::function<bool(const Charge&)>& from, Work to, double share);

  std::vector<Charge> charges_;
  std::map<std::pair<Phase, int>, model::Buckets> shares_;
};

model::Bucket bucket_of(Work work, bool evaluating);
double total_ms(const Charges& charges);
double exposed_ms(const Charges& charges);

}  // namespace stoker::diagnose
