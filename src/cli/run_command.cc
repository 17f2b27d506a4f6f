#include "cli/run_command.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/file.h"
#include "cli/control_options.h"
#include "cli/seconds.h"
#include "cli/setting_options.h"
#include "launch/supervisor.h"

namespace stoker::cli {
namespace {

constexpr int kMostTracedSteps = 1000;

}  // namespace

std::vector<std::string> take_job_command(const CLI::App& run, std::vector<std::string>& words) {
  if (words.empty() || words.front() != run.get_name()) return {};
  auto word = words.begin() + 1;
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = run.get_option_no_throw(*word);
    const bool takes_value = option != nullptr && option->get_items_expected_min() > 0;
    word += takes_value && word + 1 != words.end() ? 2 : 1;
  }
  std::vector<std::string> command(word != words.end() && *word == "--" ? word + 1 : word,
                                   words.end());
  words.erase(word, words.end());
  return command;
}

Command add_run(CLI::App& app, std::vector<std::string>& words) {
  auto options = std::make_shared<launch::RunOptions>();
  CLI::App* run = app.add_subcommand("run", "Run a job, record it and print the diagnosis");
  run->add_option("--out", options->out, "Folder for the recording (default: stoker-runs/DATE-N)")
      ->type_name("DIR");
  run->add_option("--report-after", options->report_after_s,
                  "Print a diagnosis after N seconds of steady state, and let the job go on")
      ->type_name("N")
      ->check(check_seconds);
  CLI::Option* stop_after =
      run->add_option("--stop-after", options->stop_after_s,
                      "End the job after N seconds of steady state, and print the diagnosis")
          ->type_name("N")
          ->check(check_seconds);
  run->add_option("--stop-grace", options->stop_grace_s,
                  "How long the job then has to save and end (default: 120, more while it writes)")
      ->type_name("SECONDS")
      ->check(check_seconds)
      ->needs(stop_after);
  run->add_option("--hang-after", options->hang_after_s,
                  "Report a hang after this long without progress (default: automatic)")
      ->type_name("SECONDS")
      ->check(check_seconds);
  run->add_option("--trace-steps", options->trace_steps,
                  "Profile N steady steps, for the kernels and the gaps between them")
      ->type_name("N")
      ->check(CLI::Range(1, kMostTracedSteps).description(""));
  run->add_flag_function(
      "--operators,!--no-operators",
      [options](std::int64_t count) { options->times_operators = count > 0; },
      "Time the model's operators for a few steps (default: on the CPU, and on a GPU "
      "with --stop-after)");
  const auto controls = add_control_options(*run);
  const auto take_settings = add_setting_options(*run);
  run->footer(
      "The job's command follows the options.\n"
      "Example: stoker run --stop-after 60 -- python train.py --epochs 90");
  options->command = take_job_command(*run, words);
  return {run, [options, controls, take_settings] {
            if (options->command.empty())
              throw Error("no command to run; try `stoker run -- python train.py`");
            take_settings(*options);
            const std::string plan = launch::apply_controls(*controls, *options);
            if (controls->dry_run) write_output("-", plan, "");
            return controls->dry_run ? 0 : launch::run(*options);
          }};
}

}  // namespace stoker::cli
