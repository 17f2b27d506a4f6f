#include "cli/tune_command.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/run_command.h"
#include "cli/setting_options.h"
#include "tune/tune.h"

namespace stoker::cli {

Command add_tune(CLI::App& app, std::vector<std::string>& words) {
  auto options = std::make_shared<tune::TuneOptions>();
  CLI::App* command =
      app.add_subcommand("tune", "Try the fixes in short trials and keep those that win");
  command->add_flag("--json", options->json, "Print one JSON object");
  command->add_flag("--keep-results", options->keep_results,
                    "Try no setting that changes sample order, random draws or rounding");
  command->add_option("--out", options->out, "File for the settings (default: stoker.toml)")
      ->type_name("FILE");
  add_trial_options(*command, options->trials);
  command->footer(
      "The job's command follows the options.\nExample: stoker tune --budget 300 -- python "
      "train.py");
  options->command = take_job_command(*command, words);
  return {command, [options] {
            if (options->command.empty())
              throw Error("no command to tune; try `stoker tune -- python train.py`");
            return tune::tune(*options);
          }};
}

}  // namespace stoker::cli
