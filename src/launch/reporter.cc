#include "launch/reporter.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "diagnose/diagnose.h"
#include "examine/examine.h"
#include "launch/child.h"
#include "recording/reader.h"
#include "report/html.h"
#include "report/json.h"
#include "report/terminal.h"

namespace stoker::launch {
namespace {

constexpr Nanos kPatienceForOthers = 5 * kSecond;
constexpr Nanos kShortestWait = 500 * kMillisecond;

void print(const model::Diagnosis& diagnosis, const std::string& details) {
  const report::Style style = report::style_for(STDERR_FILENO);
  // The job may have left a progress bar or "^C" on the line.
  const std::string gap = diagnosis.steps || diagnosis.verdict == model::Verdict::Hung ? "\n" : "";
  write_all(STDERR_FILENO, gap + report::to_terminal(diagnosis, style, details));
}

// `--out` may name a folder that holds other things, which are no evidence of this run.
std::vector<std::string> own_files(const RunFolder& folder) {
  std::vector<std::string> paths = recording::recordings_in(folder.path);
  const std::string evidence = folder.path + "/" + kEvidenceFolder;
  if (!list_folder(evidence).empty()) paths.push_back(evidence);
  return paths;
}

model::Diagnosis diagnosis_so_far(const RunFolder& folder) {
  return examine::examine(own_files(folder), {.state = diagnose::JobState::Running});
}

// A launcher's other tasks end at about the same time as this one.
void wait_for_other_recorders(const RunFolder& folder, const std::string& own_recording) {
  const Nanos deadline = now() + kPatienceForOthers;
  for (const std::string& path : recording::recordings_in(folder.path)) {
    while (path != own_recording && now() < deadline && !recording::has_ended(path))
      sleep_for(50 * kMillisecond);
  }
}

// Returns the path of the page, or nothing if it could not be written.
std::string save_reports(const RunFolder& folder, model::Diagnosis& diagnosis) {
  diagnosis.sources = {folder.path};
  try {
    // Of several nodes that each report, the last has seen the most.
    write_output(folder.path + "/report.json", report::to_json(diagnosis), report::kJsonMark);
    write_output(folder.path + "/report.html", report::to_html(diagnosis), report::kHtmlMark);
    return folder.path + "/report.html";
  } catch (const Error& error) {
    diagnosis.warnings.emplace_back(model::Notice::Problem, std::string(error.what()));
    return "";
  }
}

}  // namespace

void wait_for_steady_state(const std::string& path, double seconds) {
  const Nanos wanted = from_seconds(seconds);
  for (Nanos seen = 0; seen < wanted;) {
    sleep_for(std::max(wanted - seen, kShortestWait));
    if (!recording::is_recording(path)) continue;
    const model::Run run = recording::read(path);
    if (run.beginning_skipped) return;
    seen = diagnose::steady_time(run);
  }
}

void report_so_far(const RunFolder& folder) { print(diagnosis_so_far(folder), ""); }

bool report_hang(const RunFolder& folder) {
  const model::Diagnosis diagnosis = diagnosis_so_far(folder);
  if (diagnosis.verdict == model::Verdict::Hung) print(diagnosis, "");
  return diagnosis.verdict == model::Verdict::Hung;
}

void report_on_attach(const RunFolder& folder, bool as_json) {
  model::Diagnosis diagnosis = examine::examine(recording::recordings_in(folder.path));
  const std::string details = save_reports(folder, diagnosis);
  write_output("-",
               as_json ? report::to_json(diagnosis)
                       : report::to_terminal(diagnosis, report::style_for(STDOUT_FILENO), details),
               "");
}

void report_at_end(const RunFolder& folder, const std::string& own_recording,
                   const model::Ending& ending,
                   const std::optional<std::string>& recorder_problem) {
  const std::string warning = "recording stopped early: " + recorder_problem.value_or("");
  if (!recording::is_recording(own_recording)) {
    say("nothing was recorded: " + recorder_problem.value_or(own_recording + " is gone"));
    return;
  }
  wait_for_other_recorders(folder, own_recording);
  model::Diagnosis diagnosis =
      examine::examine(own_files(folder), {}, [&](const std::string& path, model::Run& run) {
        if (path == own_recording) run.ending = ending;
      });
  if (recorder_problem)
    diagnosis.warnings.insert(diagnosis.warnings.begin(), {model::Notice::Problem, warning});

  const std::string details = save_reports(folder, diagnosis);
  print(diagnosis, details);
}

}  // namespace stoker::launch
