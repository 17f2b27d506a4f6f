#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/report_command.h"
#include "launch/child.h"
#include "launch/supervisor.h"

namespace {

using namespace stoker;

constexpr int kUsageError = 2;
constexpr int kInternalError = 70;
constexpr double kLongestWaitSeconds = 1e8;

std::string check_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  const bool valid = *end == '\0' && seconds > 0 && seconds <= kLongestWaitSeconds;
  return valid ? "" : text + " is not a positive number of seconds";
}

CLI::App* add_run(CLI::App& app, launch::RunOptions& options) {
  CLI::App* run = app.add_subcommand("run", "Run a job, record it and print the diagnosis");
  run->add_option("--out", options.out, "Folder for the recording (default: stoker-runs/DATE-N)")
      ->type_name("DIR");
  run->add_option("--report-after", options.report_after_s,
                  "Print a diagnosis after N seconds of steady state, and let the job go on")
      ->type_name("N")
      ->check(check_seconds);
  run->add_option("--stop-after", options.stop_after_s,
                  "End the job after N seconds of steady state, and print the diagnosis")
      ->type_name("N")
      ->check(check_seconds);
  run->footer(
      "The job's command follows the options.\n"
      "Example: stoker run --stop-after 60 -- python train.py --epochs 90");
  return run;
}

CLI::App* add_report(CLI::App& app, cli::ReportOptions& options) {
  CLI::App* report = app.add_subcommand("report", "Diagnose a recording");
  report->add_flag("--json", options.json, "Print one JSON object");
  report->add_option("PATH", options.paths, "A run's folder, or files from it")->required();
  report->footer("Example: stoker report --json stoker-runs/2026-12-25-1");
  return report;
}

int dispatch(std::vector<std::string> arguments) {
  CLI::App app("Stoker tells you why your training job is slow, down to the line.", "stoker");
  app.set_version_flag("--version", "stoker " STOKER_VERSION);
  app.require_subcommand(0, 1);
  launch::RunOptions run_options;
  cli::ReportOptions report_options;
  CLI::App* run = add_run(app, run_options);
  CLI::App* report = add_report(app, report_options);

  // The job's words never pass through the parser, which would take some of them for its own.
  if (!arguments.empty() && arguments.front() == "run") {
    auto word = arguments.begin() + 1;
    while (word != arguments.end() && word->starts_with('-') && *word != "--") {
      const CLI::Option* option = run->get_option_no_throw(*word);
      const bool takes_value = option != nullptr && option->get_items_expected_min() > 0;
      word += takes_value && word + 1 != arguments.end() ? 2 : 1;
    }
    run_options.command.assign(word != arguments.end() && *word == "--" ? word + 1 : word,
                               arguments.end());
    arguments.erase(word, arguments.end());
  }
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }

  if (report->parsed()) return cli::report(report_options);
  if (!run->parsed()) {
    std::cerr << app.help();
    return kUsageError;
  }
  if (run_options.command.empty())
    throw Error("no command to run; try `stoker run -- python train.py`");
  return launch::run(run_options);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const Error& error) {
    launch::say(error.what());
    return kUsageError;
  } catch (const std::exception& error) {
    launch::say(std::string("internal error: ") + error.what());
    return kInternalError;
  }
}
