#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_top(CLI::App& app);

}  // namespace stoker::cli
