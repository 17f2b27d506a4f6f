#include <fmt/core.h>

#include <algorithm>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "base/text.h"
#include "charts/charts.h"

namespace stoker::charts {
namespace {

using namespace ledger;

constexpr std::size_t kMostStacks = 5000;
constexpr std::size_t kMostLines = 40;
constexpr double kSmallestLineShare = 0.002;

double loading_ms_per_step(const Facts& facts, const Loader& loader) {
  return loader.fetch_ms * facts.per_step(loader.batches);
}

// The rarest stacks are joined, so that the total stays true.
model::Profile profile_of_stacks(std::string name,
                                 const std::map<std::vector<std::string>, double>& stacks) {
  model::Profile profile{std::move(name)};
  for (auto& [frames, ms] : largest_first(stacks)) {
    if (profile.stacks.size() < kMostStacks) profile.stacks.push_back({std::move(frames)});
    if (profile.stacks.size() == kMostStacks) profile.stacks.back().frames = {"(rare stacks)"};
    profile.stacks.back().ms += ms;
  }
  return profile;
}

std::vector<std::string> name_frames(const model::Stack& stack) {
  std::vector<std::string> names;
  for (const model::Frame* frame : stack) {
    if (model::is_hook_file(frame->file)) continue;
    const bool is_users = model::is_user_file(frame->file);
    // A library's lines would only splinter the picture.
    names.push_back(
        is_users ? fmt::format("{} ({}:{})", frame->function, file_name(frame->file), frame->line)
                 : fmt::format("{} ({})", frame->function, model::import_path(frame->file)));
  }
  return names;
}

}  // namespace

std::vector<model::Profile> draw_profiles(const Facts& facts) {
  const model::StackTable& table = facts.stacks;
  std::map<std::vector<std::string>, double> stacks;
  bool any_sampled = false;
  for (const Charge& charge : facts.ledger.charges()) {
    std::vector<std::string> frames = name_frames(table.stack(charge.stack));
    any_sampled |= !frames.empty();
    if (frames.empty()) frames = {fmt::format("({})", name_of(bucket_of(charge.work, false)))};
    stacks[frames] += charge.ms;
  }
  std::vector<model::Profile> profiles;
  if (any_sampled) profiles.push_back(profile_of_stacks("Trainer", stacks));

  stacks.clear();
  for (const Loader& loader : facts.loaders) {
    if (loader.workers.empty()) continue;
    for (const auto& [id, count] : loader.profile.stacks) {
      model::Stack stack = table.stack(id);
      stack.erase(stack.begin(), stack.begin() + std::max(attribution::fetch_frame(stack), 0));
      stacks[name_frames(stack)] +=
          loading_ms_per_step(facts, loader) * count / loader.profile.samples;
    }
  }
  if (!stacks.empty()) profiles.push_back(profile_of_stacks("Workers", stacks));
  return profiles;
}

std::vector<model::LineCost> draw_lines(const Facts& facts) {
  std::map<std::pair<std::string, int>, Charges> by_line;
  for (const Charge& charge : facts.ledger.charges()) {
    if (charge.user != nullptr) by_line[{charge.user->file, charge.user->line}].push_back(&charge);
  }
  std::vector<model::LineCost> lines;
  for (const auto& [place, charges] : by_line) {
    std::map<model::Bucket, double> buckets;
    double idle_ms = 0;
    for (const Charge* charge : charges) {
      buckets[bucket_of(charge->work, charge->evaluating)] += charge->ms;
      idle_ms += charge->idle_ms();
    }
    lines.push_back({facts.program.locate(*charges.front()->user),
                     largest_first(buckets).front().first, total_ms(charges),
                     facts.device ? std::optional(idle_ms) : std::nullopt});
  }
  for (const Loader& loader : facts.loaders) {
    for (const LoadingProfile::Line& line : loader.profile.lines) {
      if (loader.workers.empty() || line.user == nullptr) continue;
      lines.push_back(
          {facts.program.locate(*line.user), {}, line.share * loading_ms_per_step(facts, loader)});
    }
  }
  std::erase_if(lines,
                [&](const auto& line) { return line.ms < kSmallestLineShare * facts.step_ms; });
  std::stable_sort(lines.begin(), lines.end(),
                   [](const auto& a, const auto& b) { return a.ms > b.ms; });
  lines.resize(std::min(lines.size(), kMostLines));
  return lines;
}

}  // namespace stoker::charts
