#pragma once

#include "cli/command.h"
#include "tune/trials.h"

namespace stoker::cli {

// Adds --set and --settings. Call the result once the arguments are parsed.
std::function<tune::Settings()> add_settings(CLI::App& command);
std::function<void(launch::RunOptions&)> add_setting_options(CLI::App& run);

// Adds --budget, --trial-seconds, --allow-writes and --allow-network.
void add_trial_options(CLI::App& command, tune::TrialOptions& options);

}  // namespace stoker::cli
