#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/attach_command.h"
#include "cli/check_command.h"
#include "cli/compare_command.h"
#include "cli/data_command.h"
#include "cli/report_command.h"
#include "cli/run_command.h"
#include "cli/top_command.h"
#include "cli/tune_command.h"
#include "cli/usage_error.h"
#include "launch/child.h"

namespace stoker::cli {
namespace {

constexpr int kUsageError = 2;
constexpr int kInternalError = 70;

int dispatch(std::vector<std::string> words) {
  CLI::App app("Stoker tells you why your training job is slow, down to the line.", "stoker");
  app.set_version_flag("--version", "stoker " STOKER_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(describe_usage_error);
  const std::vector<Command> commands = {
      add_run(app, words),  add_attach(app),  add_top(app),  add_check(app), add_report(app),
      add_tune(app, words), add_compare(app), add_data(app), add_watch(app),
  };
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  for (const Command& command : commands) {
    if (command.arguments->parsed()) return command.run();
  }
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace stoker::cli

int main(int argc, char** argv) {
  using namespace stoker;
  try {
    return cli::dispatch({argv + 1, argv + argc});
  } catch (const Error& error) {
    launch::say(error.what());
    return cli::kUsageError;
  } catch (const std::exception& error) {
    launch::say(std::string("internal error: ") + error.what());
    return cli::kInternalError;
  }
}
