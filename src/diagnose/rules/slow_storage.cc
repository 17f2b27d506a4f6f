#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding slow_storage(const Input& input) {
  const LoadingProfile& profile = input.loader.profile;
  const double share = profile.share_in(model::ThreadState::WaitingForDisk);
  if (profile.samples < threshold::kFewestSamples || share <= threshold::kMostly)
    return std::nullopt;
  model::Finding finding = wait_finding("slow-storage", "Loading waits for storage", input);
  point_at(profile.lines_waiting_for_disk.front(), input, finding);
  finding.evidence.push_back(fmt::format(
      "{} of loading is spent waiting for files to open and read", format_percent(share)));
  finding.fixes.push_back(
      {"Copy the data to a local SSD, or join the small files into a few large ones.", false,
       input.wait_ms});
  offer_more_workers(input, finding);
  return finding;
}

}  // namespace stoker::diagnose::rules
