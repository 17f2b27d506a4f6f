#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// What changes to a job would bring, and which were made.
namespace stoker::model {

struct Speedup {
  double expected = 1;
  double low = 1;
  double high = 1;
};

// With neither a forecast nor a ceiling, `remarks` say why.
struct Prospect {
  std::map<std::string, std::string> set;
  std::optional<Speedup> forecast;
  std::optional<double> ceiling;
  std::string next_limit;  // "model", "device", "loop", "cpu", "input" or "ranks".
  std::vector<std::string> remarks;
};

// The speed-up at each number of workers of one loader.
struct WorkerCurve {
  int current = 0;
  int best = 0;
  std::optional<int> most_that_fit;  // If memory or /dev/shm, and not the gain, set the limit.
  std::map<int, Speedup> points;
};

// Something that Stoker does to make a setting safe, which an edit of the source would lack.
struct Safeguard {
  std::string kind;  // A code, such as "own-offset".
  std::string file;  // If it concerns one.

  bool operator==(const Safeguard&) const = default;
};

struct AppliedSetting {
  std::string key;
  std::string value;
  std::string changes;  // In the job's results.
  bool applied = false;
  std::vector<std::string> refusals;
  std::vector<Safeguard> safeguards;
  bool withdrawn = false;  // Refused after the job had gained from it.
};

struct Outlook {
  std::optional<double> replay_error;  // The simulated step over the recorded one, less 1.
  std::string no_forecast;             // Why there are only ceilings.
  std::optional<Prospect> all_fixes;
  std::optional<Prospect> what_if;
  std::optional<WorkerCurve> workers;
  std::vector<Prospect> trials;  // Settings that may be worth trying, the most promising first.
  // Worth a trial once another has gained, even if that left the job healthy.
  std::vector<Prospect> last_trials;
  std::vector<AppliedSetting> settings;
};

}  // namespace stoker::model
