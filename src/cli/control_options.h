#pragma once

#include <memory>

#include "cli/command.h"
#include "launch/placement/controls.h"

namespace stoker::cli {

// The options of `run` that place the job and steer its devices and collectives.
std::shared_ptr<launch::Controls> add_control_options(CLI::App& run);

}  // namespace stoker::cli
