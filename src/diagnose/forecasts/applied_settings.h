#pragma once

#include "model/outlook.h"
#include "model/run.h"

namespace stoker::diagnose::forecasts {

// The settings that the run was given, and what the hook made of each.
std::vector<model::AppliedSetting> applied_settings(const model::Run& run);

}  // namespace stoker::diagnose::forecasts
