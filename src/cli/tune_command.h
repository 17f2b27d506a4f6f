#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace stoker::cli {

Command add_tune(CLI::App& app, std::vector<std::string>& words);

}  // namespace stoker::cli
