#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

constexpr double kCollatingSaved = 0.96;  // One operation must still copy the items.

}  // namespace

MaybeFinding slow_collate(const Input& input) {
  const Loader& loader = input.loader;
  const LoadingProfile::Line* line = costliest_line(loader);
  const double cpu_share =
      line != nullptr ? loader.profile.cpu_share() : loader.fetch_cpu_ms / loader.fetch_ms;
  if (loader.collate_ms <= threshold::kMostly * loader.fetch_ms ||
      cpu_share <= threshold::kMostly) {
    return std::nullopt;
  }
  // PyTorch's own stacking of small tensors is a cost of going item by item, and no fault of
  // collating.
  const bool is_plain_stacking =
      line != nullptr && line->user == nullptr &&
      loader.collate_ms < threshold::kTrivialItemMs * loader.samples_per_batch.value_or(0);
  if (is_plain_stacking) return std::nullopt;
  model::Finding finding =
      wait_finding("slow-collate", "Joining items into a batch is slow", input);
  // With the cost spread over collate_fn, the costliest line of all may be one of the data set's.
  for (const LoadingProfile::Line& each : loader.profile.lines) {
    if (line == nullptr || !each.in_collate) continue;
    point_at(each, input, finding);
    break;
  }
  finding.evidence.push_back(fmt::format("collating takes {} of the {} that a batch takes to load",
                                         format_ms(loader.collate_ms), format_ms(loader.fetch_ms)));
  finding.fixes.push_back(
      {"Have items be arrays or tensors, not lists, and join them in one operation "
       "(torch.stack, pad_sequence, or slices of one preallocated tensor).",
       false, most_saved_ms(input)});
  finding.fixes.back().loading_share = kCollatingSaved * loader.collate_ms / loader.fetch_ms;
  offer_more_workers(input, finding);
  return finding;
}

}  // namespace stoker::diagnose::rules
