#include "cli/report_command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/file.h"
#include "examine/examine.h"
#include "report/exports.h"
#include "report/html.h"
#include "report/json.h"
#include "report/tensorboard.h"
#include "report/terminal.h"
#include "tune/what_if.h"

namespace stoker::cli {

namespace {

struct ReportOptions {
  std::vector<std::string> paths;
  bool json = false;
  std::string html;
  std::string timeline;
  std::string folded;
  std::string tensorboard;
  std::vector<std::string> what_if;
};

int print_report(const ReportOptions& options) {
  diagnose::Options wanted{.wants_timeline = !options.timeline.empty()};
  if (!options.what_if.empty()) wanted.what_if = tune::parse_what_if(options.what_if);
  const model::Diagnosis diagnosis = examine::examine(options.paths, wanted);
  if (wanted.what_if && !diagnosis.forecasts.what_if)
    throw Error(options.paths.front() + ": has no steps for --what-if to replay");
  if (!options.html.empty())
    write_output(options.html, report::to_html(diagnosis), report::kHtmlMark);
  if (!options.timeline.empty())
    write_output(options.timeline, report::to_timeline(diagnosis), report::kTimelineMark);
  if (!options.folded.empty())
    write_output(options.folded, report::to_folded_stacks(diagnosis), "");
  if (!options.tensorboard.empty()) {
    const report::EventFile events = report::to_tensorboard(diagnosis);
    make_folders(options.tensorboard);
    write_output(options.tensorboard + "/" + events.name, events.bytes, events.mark);
  }
  if (options.html == "-" || options.timeline == "-" || options.folded == "-") return 0;
  write_output("-",
               options.json
                   ? report::to_json(diagnosis)
                   : report::to_terminal(diagnosis, report::style_for(STDOUT_FILENO), options.html),
               "");
  return 0;
}

}  // namespace

Command add_report(CLI::App& app) {
  auto options = std::make_shared<ReportOptions>();
  CLI::App* report =
      app.add_subcommand("report", "Diagnose recordings, profiler traces, logs or dumps");
  report->add_flag("--json", options->json, "Print one JSON object");
  report->add_option("--html", options->html, "Write the full report as one HTML file")
      ->type_name("FILE");
  report->add_option("--timeline", options->timeline, "Write a timeline that Perfetto opens")
      ->type_name("FILE");
  report->add_option("--folded", options->folded, "Write folded stacks, for flame graph tools")
      ->type_name("FILE");
  report
      ->add_option("--tensorboard", options->tensorboard,
                   "Write step time, ledger and memory as event files")
      ->type_name("DIR");
  report
      ->add_option("--what-if", options->what_if,
                   "Forecast settings, cores=N or storage=PATH, as loader.num_workers=8,cores=16")
      ->type_name("NAME=VALUE,...")
      ->allow_extra_args(false);
  report
      ->add_option("PATH", options->paths,
                   "The files or folders of one job; their content gives their kind")
      ->required();
  report->footer("Example: stoker report --html report.html traces/ slurm-4711.out");
  return {report, [options] { return print_report(*options); }};
}

}  // namespace stoker::cli
