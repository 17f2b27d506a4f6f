#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_attach(CLI::App& app);

}  // namespace stoker::cli
