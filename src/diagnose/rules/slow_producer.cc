#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

// No fetch was timed, so the gains are ceilings.
MaybeFinding slow_producer(const Training& training) {
  const Charges waits = training.ledger.of(Work::ProducerWait);
  const std::vector<CostlyLine> waiting_lines = costly_lines(waits);
  if (waiting_lines.empty()) return std::nullopt;
  const LoadingProfile& profile = training.producers;
  const LoadingProfile::Line& line = profile.lines.front();
  const std::string library = library_place(line.stack);
  model::Finding finding{"slow-item", "Your own threads or processes make batches too slowly",
                         exposed_ms(waits), locate(training.run.sources, *line.user)};
  finding.evidence = {
      fmt::format("{} of their working time{}", format_percent(line.share),
                  library.empty() ? "" : ", " + library),
      fmt::format("the loop waits for them at {}  {}", short_place(*waiting_lines.front().user),
                  locate(training.run.sources, *waiting_lines.front().user).text)};
  const auto add_fix = [&](const char* summary) {
    finding.fixes.push_back({summary, true, finding.cost_ms});
  };
  if (profile.share_in(model::ThreadState::WaitingForDisk) > threshold::kMostly) {
    finding.cause = "slow-storage";
    finding.title = "Your own threads or processes wait for storage";
    add_fix("Move the data to a local disk, or keep more reads in flight.");
  } else if (profile.cpu_share() < threshold::kMostly) {
    finding.cause = "too-few-workers";
    finding.title = "Your own threads or processes mostly wait";
    add_fix("Start more of them, and ask for batches ahead of the loop: waiting takes no core.");
  } else {
    add_fix("Make this line cheaper, or store its result if nothing random comes before it.");
    add_fix("Make batches ahead of the loop, in as many processes as there are idle cores.");
  }
  return finding;
}

}  // namespace stoker::diagnose::rules
