#include "cli/attach_command.h"

#include <CLI/CLI.hpp>

#include "cli/seconds.h"
#include "launch/attach.h"
#include "launch/watch.h"

namespace stoker::cli {

Command add_attach(CLI::App& app) {
  auto options = std::make_shared<launch::AttachOptions>();
  CLI::App* attach = app.add_subcommand("attach", "Diagnose a job that is already running");
  attach->add_option("PID", options->pid, "Any process of the job")->required();
  attach->add_option("--seconds", options->seconds, "How long to watch (default: 8)")
      ->type_name("N")
      ->check(check_seconds);
  attach
      ->add_option("--out", options->out, "Folder for the recording (default: stoker-runs/DATE-N)")
      ->type_name("DIR");
  attach
      ->add_option("--hang-after", options->hang_after_s,
                   "Call the job hung after this long without progress")
      ->type_name("SECONDS")
      ->check(check_seconds);
  attach->add_flag("--json", options->json, "Print one JSON object");
  attach->footer("Example: stoker attach --seconds 30 $(pgrep -of train.py)");
  return {attach, [options] {
            launch::attach(*options);
            return 0;
          }};
}

Command add_watch(CLI::App& app) {
  auto out = std::make_shared<std::optional<std::string>>();
  CLI::App* watch = app.add_subcommand("watch-parent")->group("");
  watch->add_option("--out", *out);
  return {watch, [out] {
            launch::watch_parent(*out);
            return 0;
          }};
}

}  // namespace stoker::cli
