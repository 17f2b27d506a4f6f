#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/inspect/choice.h"
#include "data/inspect/survey.h"
#include "data/records/records.h"

namespace stoker::data {

struct InspectOptions {
  std::vector<std::string> sources;
  std::string manifest_root;
  TokenWindows tokens;
  std::size_t samples = 512;
  std::optional<double> memory_bytes;  // That the page cache could use.
};

struct Advice {
  std::string choice;
  std::string reason;
  std::string command;  // Empty if there is nothing to convert.
  std::string loader;   // The Python that then reads it.
};

struct Inspection {
  std::string origin;
  Survey survey;
  Surroundings surroundings;
  int threads = 1;
  std::vector<Choice> choices;
  Advice advice;
};

Inspection inspect(const InspectOptions& options);

}  // namespace stoker::data
