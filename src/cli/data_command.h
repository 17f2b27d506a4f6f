#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_data(CLI::App& app);

}  // namespace stoker::cli
