#include "cli/check_command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/file.h"
#include "check/check.h"
#include "report/checks.h"

namespace stoker::cli {

Command add_check(CLI::App& app) {
  struct Options {
    std::optional<std::string> data;
    bool json = false;
  };
  auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand("check", "Say whether this machine is fit to train on");
  command->add_option("DATA_DIR", options->data, "A data set, whose storage is measured too");
  command->add_flag("--json", options->json, "Print one JSON object");
  command->footer("Example: stoker check /data/imagenet");
  return {command, [options] {
            const check::Checks checks = check::check_machine(options->data);
            write_output("-",
                         options->json
                             ? report::checks_to_json(checks)
                             : report::checks_to_terminal(checks, report::style_for(STDOUT_FILENO)),
                         "");
            return 0;
          }};
}

}  // namespace stoker::cli
