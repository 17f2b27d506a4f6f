#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result/notice.h"
#include "model/result/observation.h"

// What changes to a job would bring, and which were made.
namespace stoker::model {

// From a setting's key to its value.
using Settings = std::map<std::string, std::string>;
using Notices = std::vector<Observation<Notice>>;

// What a step waits for most.
enum class Limit { Model, Device, Loop, Cpu, Input, Ranks };

struct Speedup {
  double expected = 1;
  double low = 1;
  double high = 1;
};

// With neither a forecast nor a ceiling, `remarks` say why.
struct Proposal {
  Settings set;
  std::optional<Speedup> forecast;
  std::optional<double> ceiling;
  std::optional<Limit> next_limit;
  Notices remarks;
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

  bool applied = false;
  std::vector<std::string> refusals;
  std::vector<Safeguard> safeguards;
  bool withdrawn = false;  // Refused after the job had gained from it.
};

struct Forecasts {
  std::optional<double> replay_error;           // The simulated step over the recorded one, less 1.
  std::optional<Observation<Notice>> obstacle;  // Why there are only ceilings.
  std::optional<Proposal> all_fixes;
  std::optional<Proposal> what_if;
  std::optional<WorkerCurve> workers;
  std::vector<Proposal> trials;  // Settings that may be worth trying, the most promising first.
  // Worth a trial once another has gained, even if that left the job healthy.
  std::vector<Proposal> last_trials;
  std::vector<AppliedSetting> settings;
};

}  // namespace stoker::model
