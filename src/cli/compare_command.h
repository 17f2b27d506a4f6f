#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_compare(CLI::App& app);

}  // namespace stoker::cli
