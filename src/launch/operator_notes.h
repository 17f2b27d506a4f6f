#pragma once

#include "model/evidence/events.h"

namespace stoker::launch {

// The hook's survey leaves a profiler's trace in its private folder, after notes on what the
// trace's markers mean. This turns them into a note for each group of operators, and deletes it.
std::vector<model::Note> notes_on_operators(model::Note& survey,
                                            const std::vector<model::Note>& contexts,
                                            const std::string& private_folder);

}  // namespace stoker::launch
