#pragma once

#include "diagnose/forecasts/change.h"
#include "diagnose/options.h"
#include "forecast/settings.h"

// Turns fixes and questions into changes to a replay.
namespace stoker::diagnose::forecasts {

// The one that the finding is about, else the main one. Null if the job has none.
const Loader* loader_of(const model::Finding& finding, const Training& training);

// The key for this loader alone: it names the loader's line if the job has several.
std::string key_for(std::string_view name, const Loader& loader, const Training& training);

bool is_addressed_by(const forecast::Key& key, const Loader& loader);

// The settings that a fix spells out, such as "num_workers=4".
forecast::Settings settings_named_in(const model::Fix& fix, const Loader* loader,
                                     const Training& training);

// These give nothing if a run cannot tell the effect.
std::optional<Change> change_for(const forecast::Settings& settings, const Replay& replay);
std::optional<Change> change_for(const model::Finding& finding, const model::Fix& fix,
                                 const Replay& replay);
std::optional<Change> change_for(const WhatIf& question, const Replay& replay);

}  // namespace stoker::diagnose::forecasts
