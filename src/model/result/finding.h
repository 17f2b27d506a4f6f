#pragma once

#include "model/evidence/gpu.h"
#include "model/result/action.h"
#include "model/result/cause.h"
#include "model/result/clue.h"
#include "model/result/forecasts.h"
#include "model/result/form.h"

namespace stoker::model {

constexpr bool kChangesResults = true;
constexpr bool kKeepsResults = false;
constexpr double kUnknownSaving = 0;

struct Fix {
  Action action;
  bool changes_results = false;
  std::optional<double> saves_at_most_ms;  // If that is not the finding's cost.
  double gc_share = 0;                     // The part of garbage collection that goes with it.

  // Filled in once the rules' claims are settled.
  Settings set;
  std::optional<double> ceiling;
  std::optional<Speedup> forecast;
};

// What a finding means for the job. The gravest gives the verdict.
enum class Impact {
  Fatal,
  Hang,
  WrongData,
  Leak,
  Slowdown,
  Suspicion,  // A log shows it, and not what it costs.
  Doubt,      // A note whose cost cannot be measured, and may be large.
  Note,
};

struct Finding {
  Cause cause;
  std::optional<Observation<Form>> form;  // If it is not the cause's usual one.
  std::optional<Location> where;
  std::vector<Observation<Clue>> evidence;
  std::vector<Fix> fixes;
  Impact impact = Impact::Note;
  std::optional<double> cost_ms;  // Per step. Absent for a fault, or if it cannot be measured.
  std::optional<double> cost_s;   // To the whole run.
  bool may_cost_more = false;     // Part of the cost cannot be measured, so there is no ceiling.
  bool is_forecast = false;  // Its cost is what its fix would save, and it is graded by that gain.
  bool in_evaluation = false;
  std::optional<Nanos> since;  // For growth.
  std::vector<int> ranks;

  bool is_problem() const { return impact <= Impact::Suspicion; }
  bool is_fault() const { return is_problem() && !cost_ms && !cost_s; }

  template <typename... Each>
  void show(Clue clue, const Each&... values) {
    evidence.emplace_back(clue, values...);
  }
  template <typename... Each>
  void take_form(Form kind, const Each&... values) {
    form.emplace(kind, values...);
  }
  void advise(Action action, bool changes_results = false, std::optional<double> saves_ms = {}) {
    fixes.push_back({std::move(action), changes_results, saves_ms});
  }
};

Observation<Clue> clue_on(const GpuHolder& holder);

// Faults first, then problems and then notes, each with the costliest to the whole run first.
void sort_findings(std::vector<Finding>& findings);

}  // namespace stoker::model
