#pragma once

#include <string>

#include "launch/supervisor.h"
#include "settings/settings.h"

namespace stoker::tune {

using settings::Settings;

// These throw Error, naming the file, the line and the cause.
Settings parse_settings(std::string_view text, const std::string& path);
Settings read_settings(const std::string& path);

std::string format_settings(const Settings& settings, const std::string& comment);

// Writes `path` or, if that exists with other settings, the first free of NAME-2.toml, NAME-3.toml
// and so on. Returns the path that holds them.
std::string save_settings(const Settings& settings, const std::string& path,
                          const std::string& comment);

// Passes the settings on to the job, through its hook and its environment.
void apply_settings(const Settings& settings, launch::RunOptions& run);

}  // namespace stoker::tune
