#include "tune/compare.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/secrets.h"
#include "base/units.h"
#include "examine/examine.h"
#include "launch/child.h"
#include "report/words/words.h"
#include "tune/comparison.h"
#include "tune/loss_check.h"

namespace stoker::tune {
namespace {

std::vector<std::string> in_shell(const std::string& command) { return {"/bin/sh", "-c", command}; }

std::string masked(const std::string& command) { return mask_secrets(in_shell(command)).back(); }

Comparison compare_recordings(const CompareOptions& options) {
  Comparison comparison{options.sides};
  for (const int side : {0, 1}) {
    const std::string& path = options.sides[side];
    if (!exists(path))
      throw Error(masked(path) + ": no such recording or trace; add --run if it is a command");
    const model::Diagnosis& run = comparison.runs[side].emplace_back(examine::examine({path}));
    if (!run.steps || run.steps->mean_ms <= 0)
      throw Error(fmt::format("{}: has no steps to compare: {}", path, report::reason_of(run)));
  }
  comparison.speedup =
      measured_speedup({{pace_of(comparison.runs[0].front()), pace_of(comparison.runs[1].front())}},
                       Confidence::OneLook);
  if (!clears_the_noise(comparison.speedup))
    comparison.warnings.emplace_back(
        "one run of each shows only large differences; --run repeats them");
  return comparison;
}

// Whether the interval has come to lie on one side of the limit, if there is one that matters.
bool decides_the_limit(const std::vector<Pair>& pairs, const CompareOptions& options) {
  if (!options.fail_if_slower_percent || pairs.size() >= kMostPairs) return true;
  const model::Speedup speedup = measured_speedup(pairs, Confidence::EveryLook);
  const double limit = 1 - *options.fail_if_slower_percent / 100;
  return speedup.low > limit || speedup.high < limit;
}

Comparison compare_commands(const CompareOptions& options) {
  const std::array<std::string, 2> shown = {masked(options.sides[0]), masked(options.sides[1])};
  Comparison comparison{shown};
  if (!options.settings.empty())
    comparison.names[1] += " with " + settings::describe(options.settings);
  Trials trials(options.trials);
  std::vector<Pair> pairs;
  while (!is_settled(pairs) || !decides_the_limit(pairs, options)) {
    std::array<std::optional<Trial>, 2> both;
    // The order changes each time, so that a drift in the machine's speed favours neither.
    for (std::size_t turn = 0; turn < 2 && trials.has_time_for(2 - turn); ++turn) {
      const std::size_t side = (pairs.size() + turn) % 2;
      both[side] =
          trials.run(in_shell(options.sides[side]), side == 1 ? options.settings : Settings{});
      if (both[side] && !both[side]->failure.empty())
        throw Error(fmt::format("`{}` cannot be measured: {}", shown[side], both[side]->failure));
    }
    if (!both[0] || !both[1]) {
      if (pairs.empty())
        throw Error("the budget ran out before both jobs had trained; raise --budget");
      comparison.warnings.emplace_back("the budget ran out before the answer was clear");
      break;
    }
    pairs.push_back({both[0]->pace, both[1]->pace});
    launch::say(fmt::format("pair {}: A {} per step, B {}", pairs.size(),
                            format_ms(1000 / both[0]->pace.steps_per_s),
                            format_ms(1000 / both[1]->pace.steps_per_s)));
    for (const int side : {0, 1}) comparison.runs[side].push_back(std::move(both[side]->diagnosis));
  }
  for (const model::AppliedSetting& setting : comparison.runs[1].front().forecasts.settings) {
    if (setting.applied) continue;
    comparison.warnings.push_back(fmt::format(
        "{} was not set: {}", setting.key,
        setting.refusals.empty() ? "it met nothing to apply to" : setting.refusals.front()));
  }
  if (settings::changes_arithmetic(options.settings) && options.sides[0] == options.sides[1]) {
    std::string why =
        why_losses_differ(comparison.runs[0].front().losses, comparison.runs[1].front().losses);
    if (!why.empty()) comparison.warnings.push_back(std::move(why));
  }
  for (const std::string& warning : trials.warnings()) comparison.warnings.push_back(warning);
  comparison.speedup = measured_speedup(pairs, Confidence::EveryLook);
  return comparison;
}

}  // namespace

int compare(const CompareOptions& options) {
  Comparison comparison = options.run ? compare_commands(options) : compare_recordings(options);
  if (std::ranges::any_of(comparison.runs, [](const auto& runs) {
        return !runs.front().steps->samples_per_s && !runs.front().steps->tokens_per_s;
      }))
    comparison.warnings.emplace_back(
        "samples were not counted, so this compares steps, which must be of one size");
  write_output("-",
               options.json ? comparison_as_json(comparison)
                            : comparison_as_text(comparison, report::style_for(STDOUT_FILENO)),
               "");
  const model::Speedup& speedup = comparison.speedup;
  const bool fails = options.fail_if_slower_percent && speedup.high < 1 &&
                     speedup.expected < 1 - *options.fail_if_slower_percent / 100;
  return fails ? 1 : 0;
}

}  // namespace stoker::tune
