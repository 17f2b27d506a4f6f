#pragma once

#include <string>
#include <vector>

#include "model/evidence/run.h"
#include "recording/format.h"

namespace stoker::recording {

// Reads one file; of a longer one, the latest `most_rows` spans, samples and usage rows.
// Throws Error if it is not a recording, is damaged, or comes from a newer Stoker.
model::Run read(const std::string& path, std::int64_t most_rows = kMostRowsKept);

// The paths of the recordings in a folder, recognised by their content.
std::vector<std::string> recordings_in(const std::string& folder);

bool has_ended(const std::string& path);
bool is_recording(const std::string& path);

}  // namespace stoker::recording
