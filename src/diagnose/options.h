#pragma once

#include <map>
#include <optional>
#include <string>

namespace stoker::diagnose {

enum class JobState { Over, Running };

struct StorageSpeed {
  double ms_per_file = 0;
  double bytes_per_ms = 0;
};

struct WhatIf {
  std::map<std::string, std::string> asked;  // All of the question, as it was put.
  std::map<std::string, std::string> settings;
  std::optional<double> cores;
  std::optional<StorageSpeed> storage;
};

struct Options {
  JobState state = JobState::Over;
  bool wants_timeline = false;  // It is large, so it is drawn only when asked for.
  std::optional<WhatIf> what_if;
};

}  // namespace stoker::diagnose
