#include "cli/report_command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/file.h"
#include "diagnose/diagnose.h"
#include "recording/reader.h"
#include "report/json.h"
#include "report/terminal.h"

namespace stoker::cli {

namespace {

struct ReportOptions {
  std::vector<std::string> paths;
  bool json = false;
};

int print_report(const ReportOptions& options) {
  std::vector<model::Run> runs;
  for (const std::string& path : options.paths) {
    const std::vector<std::string> files =
        is_folder(path) ? recording::recordings_in(path) : std::vector{path};
    if (files.empty()) throw Error(path + ": no Stoker recording in this folder");
    for (const std::string& file : files) runs.push_back(recording::read(file));
  }
  const model::Diagnosis diagnosis = diagnose::diagnose(runs);
  const std::string text =
      options.json ? report::to_json(diagnosis)
                   : report::to_terminal(diagnosis, report::style_for(STDOUT_FILENO), "");
  if (!write_all(STDOUT_FILENO, text)) throw system_error("standard output");
  return 0;
}

}  // namespace

Command add_report(CLI::App& app) {
  auto options = std::make_shared<ReportOptions>();
  CLI::App* report = app.add_subcommand("report", "Diagnose a recording");
  report->add_flag("--json", options->json, "Print one JSON object");
  report->add_option("PATH", options->paths, "A run's folder, or files from it")->required();
  report->footer("Example: stoker report --json stoker-runs/2026-12-25-1");
  return {report, [options] { return print_report(*options); }};
}

}  // namespace stoker::cli
