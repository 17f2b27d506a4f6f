#pragma once

#include <functional>
#include <map>
#include <vector>

#include "ledger/classifier.h"

namespace stoker::ledger {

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

// Some of a charge's time per step: of that in which the device was idle, or else at work.
struct LedgerEntry {
  const Charge* charge;
  double ms = 0;
  bool is_hidden = false;
  std::optional<model::ThreadState> state;  // If it is that part of the charge, and not just any.

  double whole_ms() const { return is_hidden ? charge->ms - charge->idle_ms() : charge->idle_ms(); }
};

using Entries = std::vector<LedgerEntry>;
using Amount = std::function<double(const Charge&)>;

// Every millisecond of the average step, charged exactly once.
//
// The hook's spans give each phase's time exactly. Samples divide it within the phase, apart for
// short and long segments, so that a rare stall is weighed by the clock and not by chance. A trace
// needs no samples, since each of its segments has one stack.
class Ledger {
 public:
  explicit Ledger(const timeline::Timeline& timeline);

  // For work that neither spans nor samples can tell from the work around it.
  void reassign(const std::function<bool(const Charge&)>& from, Work to, double share);
  // The same for a share of their time in one state, so that no rule finds that time in it again.
  void reassign(const std::function<bool(const Charge&)>& from, model::ThreadState state, Work to,
                double share);
  // The same for whole charges, which keep their samples.
  void relabel(const std::function<bool(const Charge&)>& from, Work to);

  void change_each(const std::function<void(Charge&)>& change) {
    for (Charge& charge : charges_) change(charge);
  }

  const std::vector<Charge>& charges() const { return charges_; }
  Charges of(Work work) const;
  Charges where(const std::function<bool(const Charge&)>& wanted) const;
  Entries entries(const Amount& amount) const;
  Entries exposed(Work work) const;
  Entries exposed_in_model() const;
  Entries exposed_in_model(model::ThreadState state) const;
  Entries device_work() const;
  model::Buckets by_bucket(const Amount& amount) const;
  double total(const Amount& amount) const;
  // How segments like this one divide between the buckets.
  const model::Buckets& shares_in(const timeline::Segment& segment) const;

 private:
  void move(const Amount& share_of, Work to);
  void move_shares(const Amount& share_of, Work to);

  std::vector<Charge> charges_;
  std::map<std::pair<Phase, int>, model::Buckets> shares_;
};

model::Bucket bucket_of(Work work, bool evaluating);
double total_ms(const Charges& charges);
double total_ms(const Entries& entries);
double exposed_ms(const Charges& charges);
Entries operator+(Entries entries, const Entries& more);
// The same entries, adding up to `ms`.
Entries scaled(Entries entries, double ms);

struct CostlyLine {
  const model::Frame* user = nullptr;
  double ms = 0;
  LedgerEntry costliest{};
};

// Costliest first. Entries with no line of the user's are left out.
std::vector<CostlyLine> costly_lines(const Entries& entries);

}  // namespace stoker::ledger
