#pragma once

#include "model/evidence/run.h"

namespace stoker::recording {

// For the fields that hold the job's text: an exception, a variable, a path.
void mask_note(model::Note& note);

// For a recording without the fact `masked`, in which only values with suspicious names were.
void mask_run(model::Run& run);

}  // namespace stoker::recording
