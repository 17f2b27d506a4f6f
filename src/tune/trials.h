#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "tune/pace.h"
#include "tune/sandbox.h"
#include "tune/settings_file.h"

namespace stoker::tune {

struct TrialOptions {
  double budget_s = 600;
  double steady_s = 3;
  bool allow_writes = false;
  bool allow_network = false;
};

struct Trial {
  model::Diagnosis diagnosis;
  Pace pace;
  std::string failure;  // If there is one, the rest means nothing.
  bool was_denied_a_write = false;
  std::string ended_for_want_of;  // A place outside, after it had trained for long enough.
};

// Runs jobs in the sandbox, cuts them short and diagnoses them, until the budget is spent.
class Trials {
 public:
  // Tells the user what trials can and cannot touch.
  explicit Trials(const TrialOptions& options);

  // Nothing if the budget ran out first. Throws Error if the user interrupts.
  std::optional<Trial> run(const std::vector<std::string>& command, const Settings& settings);

  bool has_time_for(int trials) const { return now() + trials * longest_ < deadline_; }
  int count() const { return count_; }
  double seconds_spent() const { return to_seconds(now() - start_); }
  Sandbox sandbox() const { return confinement_.files; }
  // Why the result may not hold outside a trial.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  launch::RunOptions describe_job(const std::vector<std::string>& command, const Settings& settings,
                                  const std::string& kept) const;
  std::optional<Trial> run_once(const std::vector<std::string>& command, const Settings& settings);
  void warn_of_network(const Trial& trial, const std::string& missed);

  TrialOptions options_;
  Confinement confinement_;
  bool diverts_writes_;
  std::vector<std::string> warnings_;
  Nanos start_;
  Nanos deadline_;
  Nanos longest_ = 0;
  int count_ = 0;
};

// Bytes read from storage for each step, where that was measured.
std::optional<double> bytes_read_per_step(const model::Diagnosis& diagnosis);

}  // namespace stoker::tune
