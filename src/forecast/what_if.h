#pragma once

#include "forecast/forecaster.h"

namespace stoker::forecast {

struct StorageSpeed {
  double ms_per_file = 0;
  double bytes_per_ms = 0;
};

struct WhatIf {
  model::Settings asked;  // All of the question, as it was put.
  model::Settings settings;
  std::optional<double> cores;
  std::optional<StorageSpeed> storage;
};

// Without a forecaster, the answer is at most a ceiling.
model::Proposal answer(const WhatIf& question, const Facts& facts, const Forecaster* forecaster);

}  // namespace stoker::forecast
