#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace stoker::cli {

// Takes the job's command out of `words`, since the parser would mistake parts of it for options.
// Call once the subcommand `run` has all of its own.
std::vector<std::string> take_job_command(const CLI::App& run, std::vector<std::string>& words);
Command add_run(CLI::App& app, std::vector<std::string>& words);

}  // namespace stoker::cli
