#include "base/statistics.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

using Line = LoadingProfile::Line;

constexpr double kSavedByBatchIndexing = 0.9;

model::Finding item_finding(const Input& input, const Line* line) {
  const Loader& loader = input.loader;
  model::Finding finding = wait_finding("slow-item", "Loading an item is slow", input);
  if (line != nullptr) point_at(*line, input, finding);
  if (loader.summary.item_ms) {
    finding.evidence.push_back(describe_pace(input));
  }
  return finding;
}

// The costliest line of the function that takes the most time.
const Line* line_of_costliest_function(const Loader& loader) {
  if (costliest_line(loader) == nullptr) return nullptr;
  const auto function_of = [](const Line& line) {
    return line.user == nullptr ? "" : line.user->file + ":" + line.user->function;
  };
  std::map<std::string, double> functions;
  for (const Line& line : loader.profile.lines) functions[function_of(line)] += line.share;
  const std::string costliest = largest_first(functions).front().first;
  return &*std::find_if(loader.profile.lines.begin(), loader.profile.lines.end(),
                        [&](const Line& line) { return function_of(line) == costliest; });
}

}  // namespace

MaybeFinding slow_item_line(const Input& input) {
  const Line* line = costliest_line(input.loader);
  if (line == nullptr || line->user == nullptr || line->share <= threshold::kMostly ||
      input.loader.profile.cpu_share() <= threshold::kMostly) {
    return std::nullopt;
  }
  model::Finding finding = item_finding(input, line);
  finding.fixes.push_back(cheaper_item_fix(input, *line));
  offer_more_workers(input, finding);
  return finding;
}

MaybeFinding slow_item(const Input& input) {
  const Line* line = line_of_costliest_function(input.loader);
  model::Finding finding = item_finding(input, line);
  if (input.loader.workers_take_turns) {
    finding.title = "The workers take turns at a lock";
    finding.fixes.push_back(
        {"Give each worker its own handle, opened on first use, and drop the lock. More workers "
         "would only wait longer.",
         false, input.wait_ms});
    return finding;
  }
  if (input.loader.summary.item_ms.value_or(threshold::kTrivialItemMs) <
      threshold::kTrivialItemMs) {
    finding.title = "Loading items one by one is slow";
    finding.fixes.push_back(
        {"The items themselves are cheap: index the data a batch at a time, with a "
         "BatchSampler as the sampler and batch_size=None.",
         false, most_saved_ms(input)});
    finding.fixes.back().loading_share = kSavedByBatchIndexing;
    return finding;
  }
  if (line != nullptr && line->user != nullptr && line->share > threshold::kMostly / 2) {
    finding.fixes.push_back(cheaper_item_fix(input, *line));
  }
  finding.fixes.push_back(
      {"Do less for each item: keep the data at the size and in the form that the model "
       "needs, or return whole batches from __getitems__.",
       false, most_saved_ms(input)});
  offer_more_workers(input, finding);
  return finding;
}

}  // namespace stoker::diagnose::rules
