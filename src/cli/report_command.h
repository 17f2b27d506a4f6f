#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_report(CLI::App& app);

}  // namespace stoker::cli
