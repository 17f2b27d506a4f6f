#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_check(CLI::App& app);

}  // namespace stoker::cli
