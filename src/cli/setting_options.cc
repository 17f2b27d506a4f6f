#include "cli/setting_options.h"

#include <CLI/CLI.hpp>

#include "cli/seconds.h"

namespace stoker::cli {

std::function<tune::Settings()> add_settings(CLI::App& command) {
  auto assignments = std::make_shared<std::vector<std::string>>();
  auto file = std::make_shared<std::optional<std::string>>();
  command
      .add_option("--set", *assignments, "Apply a setting without an edit, as loader.num_workers=4")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--settings", *file, "Apply the settings in a file from `stoker tune`")
      ->type_name("FILE");
  return [assignments, file] {
    tune::Settings settings = *file ? tune::read_settings(**file) : tune::Settings{};
    for (const std::string& text : *assignments) {
      for (const auto& [key, value] : settings::parse_assignments(text))
        settings[key] = settings::parse_value(key, value);
    }
    return settings;
  };
}

std::function<void(launch::RunOptions&)> add_setting_options(CLI::App& run) {
  return [settings = add_settings(run)](launch::RunOptions& options) {
    tune::apply_settings(settings(), options);
  };
}

void add_trial_options(CLI::App& command, tune::TrialOptions& options) {
  command.add_option("--budget", options.budget_s, "Stop after this long (default: 600)")
      ->type_name("SECONDS")
      ->check(check_seconds);
  command
      .add_option("--trial-seconds", options.steady_s, "Of steady state in each trial (default: 3)")
      ->type_name("SECONDS")
      ->check(check_seconds);
  command.add_flag("--allow-writes", options.allow_writes,
                   "Let trials change and delete your files");
  command.add_flag("--allow-network", options.allow_network,
                   "Let trials reach the network and daemons, to read remote data; "
                   "their uploads then really happen");
}

}  // namespace stoker::cli
