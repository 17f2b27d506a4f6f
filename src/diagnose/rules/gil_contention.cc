#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/producers.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {

MaybeFinding gil_contention(const Training& training) {
  const Charges charges = training.ledger.of(Work::GilWait);
  if (charges.empty()) return std::nullopt;
  const LoadingProfile::Line& line = training.gil_holders.lines.front();
  model::Finding finding{"python-in-step", "Another thread keeps the GIL from the training loop",
                         exposed_ms(charges)};
  const Work work = work_of_helpers(training.gil_holders, training.run.stacks);
  if (work == Work::Checkpoint) finding.cause = "checkpoint-stall";
  if (work == Work::Logging) finding.cause = "logging-stall";
  if (line.user != nullptr) finding.where = locate(training.run.sources, *line.user);
  const std::string library = library_place(line.stack);
  finding.evidence = {
      fmt::format("{} of the time in which other threads hold the GIL{}",
                  format_percent(line.share), library.empty() ? "" : ", " + library),
      "each tensor operation gives the GIL up, and must wait to get it back"};
  finding.fixes.push_back(
      {"Move that work into a process, such as a DataLoader's worker, or let the thread sleep.",
       false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules
