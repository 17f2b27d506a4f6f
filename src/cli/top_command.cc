#include "cli/top_command.h"

#include <CLI/CLI.hpp>

#include "launch/top.h"

namespace stoker::cli {

Command add_top(CLI::App& app) {
  auto pid = std::make_shared<std::optional<int>>();
  CLI::App* top = app.add_subcommand("top", "Show GPUs, CPUs, disks and training jobs, live");
  top->add_option("PID", *pid, "Any process of one job (default: every job)");
  top->footer(
      "When piped, it watches for three seconds and prints plain text.\nExample: stoker top");
  return {top, [pid] {
            launch::top(*pid);
            return 0;
          }};
}

}  // namespace stoker::cli
