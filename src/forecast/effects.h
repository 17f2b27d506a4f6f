#pragma once

#include "forecast/change.h"
#include "model/result/finding.h"
#include "settings/settings.h"

namespace stoker::forecast {

// What settings and fixes do to a replay. These give nothing if the run cannot show that.
std::optional<Change> change_for(const model::Settings& settings, const Replay& replay);
std::optional<Change> change_for(const model::Fix& fix, const Replay& replay);

bool is_addressed_by(const settings::Key& key, const Loader& loader);

}  // namespace stoker::forecast
