#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/outlook.h"
#include "model/stacks.h"

namespace stoker::model {

struct Location {
  Frame frame;
  std::string text;  // Empty if the source could not be read.
};

struct Fix {
  std::string summary;
  bool changes_results = false;
  std::optional<double> saves_at_most_ms;
  std::optional<double> ceiling;           // The speed-up that this would give.
  std::map<std::string, std::string> set;  // The settings that apply it, if Stoker can.
  std::optional<double> loading_share;     // The part of a batch's loading that it does away with.
  double gc_share = 0;                     // The same for garbage collection.
  bool may_save_more = false;  // Part of the cost cannot be measured, so there is no ceiling.
  std::optional<Speedup> forecast;
};

enum class Severity { Problem, Note };

struct Finding {
  std::string cause;
  std::string title;
  std::optional<double> cost_ms;  // Per step. Absent for a fault, or if it cannot be measured.
  std::optional<Location> where;
  std::vector<std::string> evidence;
  std::vector<Fix> fixes;
  Severity severity = Severity::Note;
  std::vector<int> ranks;
  std::optional<int> loader;  // The id of the one that it is about.

  bool is_problem() const { return severity == Severity::Problem; }
  bool is_fault() const { return is_problem() && !cost_ms; }
};

// Faults first, then the costliest.
void sort_findings(std::vector<Finding>& findings);

}  // namespace stoker::model
