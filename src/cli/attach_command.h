#pragma once

#include "cli/command.h"

namespace stoker::cli {

Command add_attach(CLI::App& app);
// Hidden: stoker.watch() runs it.
Command add_watch(CLI::App& app);

}  // namespace stoker::cli
