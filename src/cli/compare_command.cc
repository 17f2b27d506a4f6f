#include "cli/compare_command.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/setting_options.h"
#include "tune/compare.h"

namespace stoker::cli {

Command add_compare(CLI::App& app) {
  auto options = std::make_shared<tune::CompareOptions>();
  CLI::App* command = app.add_subcommand("compare", "Two runs side by side, with the noise range");
  command->add_flag("--json", options->json, "Print one JSON object");
  command->add_flag("--run", options->run, "A and B are shell commands, to be run in alternation");
  command
      ->add_option("--fail-if-slower", options->fail_if_slower_percent,
                   "Exit with 1 if B is slower by more than this, and by more than the noise")
      ->type_name("PERCENT");
  add_trial_options(*command, options->trials);
  const auto take_settings = add_settings(*command);
  command->add_option("A", options->sides[0], "A recording or a trace")->required();
  command->add_option("B", options->sides[1], "Another; --set and --settings apply to this one")
      ->required();
  command->footer("Example: stoker compare --run 'python old.py' 'python new.py'");
  return {command, [options, take_settings] {
            const double percent = options->fail_if_slower_percent.value_or(0);
            if (!(percent >= 0 && percent < 100))
              throw Error("--fail-if-slower takes a percentage below 100");
            options->settings = take_settings();
            if (!options->run && !options->settings.empty())
              throw Error(
                  "settings need --run; `stoker report --what-if` forecasts them for a recording");
            return tune::compare(*options);
          }};
}

}  // namespace stoker::cli
