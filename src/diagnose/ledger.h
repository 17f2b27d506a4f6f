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
  Ledger(const std::vector<Segment>& segments, const std::vector<model::Sample>& samples, int steps,
         Classifier& classifier, StackReader& reader, const DeviceTimeline* device);

  // For work that neither spans nor samples can tell from the work around it.
  void reassign(Work from, Work to, double share);

  const std::vector<Charge>& charges() const { return charges_; }
  Charges of(Work work) const;
  Charges where(const std::function<bool(const Charge&)>& wanted) const;
  model::Buckets by_bucket(double Charge::*amount) const;

 private:
  std::vector<Charge> charges_;
};

double total_ms(const Charges& charges);
double exposed_ms(const Charges& charges);

}  // namespace stoker::diagnose
