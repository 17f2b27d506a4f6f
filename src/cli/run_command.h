#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace stoker::cli {

// Takes the job's command out of `words`, since the parser would mistake parts of it for options.
Command add_run(CLI::App& app, std::vector<std::string>& words);

}  // namespace stoker::cli
