#pragma once

#include <optional>
#include <string>

#include "launch/run_folder.h"
#include "model/evidence/run.h"

// What `stoker run` and `attach` print. Under `run`, each runs in a child of the supervisor.
namespace stoker::launch {

// Returns once the recording at `path` holds `seconds` of steady state.
void wait_for_steady_state(const std::string& path, double seconds);

// Prints the diagnosis of a job that is still running.
void report_so_far(const RunFolder& folder);

// Prints it only if the job is hung, and says whether it is.
bool report_hang(const RunFolder& folder);

// Prints to standard output, and writes the reports.
void report_on_attach(const RunFolder& folder, bool as_json);

// Prints the diagnosis and writes the reports. `ending` covers for a recorder that died first.
void report_at_end(const RunFolder& folder, const std::string& own_recording,
                   const model::Ending& ending, const std::optional<std::string>& recorder_problem);

}  // namespace stoker::launch
