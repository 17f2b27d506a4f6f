#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace stoker::cli {

// The parser's own message, which repeats arguments: those may have been meant for the job.
std::string describe_usage_error(const CLI::App* app, const CLI::Error& error);

}  // namespace stoker::cli
