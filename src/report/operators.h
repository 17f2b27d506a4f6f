#pragma once

#include "model/result/diagnosis.h"
#include "report/json_text.h"

namespace stoker::report {

// Adds `operators`, and the model's rates.
void add_operators(const model::Diagnosis& diagnosis, Json& report);

struct KindRow {
  std::string name;
  double ms = 0;
  std::string type;  // Of its arithmetic, where that matters and is known.
};

// The costliest first.
std::vector<KindRow> time_by_kind(const model::OperatorSummary& summary);

}  // namespace stoker::report
