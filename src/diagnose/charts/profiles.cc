#include <fmt/core.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/charts/charts.h"
#include "diagnose/libraries.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose {
namespace {

constexpr std::size_t kMostStacks = 5000;
constexpr std::size_t kMostLines = 40;
constexpr double kSmallestLineShare = 0.002;

double loading_ms_per_step(const Training& training, const Loader& loader) {
  return loader.fetch_ms * training.per_step(loader.batches);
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

}  // namespace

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

std::vector<model::Profile> draw_profiles(const Training& training) {
  const model::StackTable& table = training.run.stacks;
  std::map<std::vector<std::string>, double> stacks;
  bool any_sampled = false;
  for (const Charge& charge : training.ledger.charges()) {
    std::vector<std::string> frames = name_frames(table.stack(charge.stack));
    any_sampled |= !frames.empty();
    if (frames.empty()) frames = {fmt::format("({})", name_of(bucket_of(charge.work)))};
    stacks[frames] += charge.ms;
  }
  std::vector<model::Profile> profiles;
  if (any_sampled) profiles.push_back(profile_of_stacks("Trainer", stacks));

  stacks.clear();
  for (const Loader& loader : training.loaders) {
    if (loader.workers.empty()) continue;
    for (const auto& [id, count] : loader.profile.stacks) {
      model::Stack stack = table.stack(id);
      stack.erase(stack.begin(), stack.begin() + std::max(fetch_frame(stack), 0));
      stacks[name_frames(stack)] +=
          loading_ms_per_step(training, loader) * count / loader.profile.samples;
    }
  }
  if (!stacks.empty()) profiles.push_back(profile_of_stacks("Workers", stacks));
  return profiles;
}

std::vector<model::LineCost> draw_lines(const Training& training) {
  std::map<std::pair<std::string, int>, Charges> by_line;
  for (const Charge& charge : training.ledger.charges()) {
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
    lines.push_back({locate(training.run.sources, *charges.front()->user), "trainer",
                     std::string(name_of(largest_first(buckets).front().first)), total_ms(charges),
                     training.device ? std::optional(idle_ms) : std::nullopt});
  }
  for (const Loader& loader : training.loaders) {
    for (const LoadingProfile::Line& line : loader.profile.lines) {
      if (loader.workers.empty() || line.user == nullptr) continue;
      lines.push_back({locate(training.run.sources, *line.user), "workers", "loading",
                       line.share * loading_ms_per_step(training, loader)});
    }
  }
  std::erase_if(lines,
                [&](const auto& line) { return line.ms < kSmallestLineShare * training.step_ms; });
  std::stable_sort(lines.begin(), lines.end(),
                   [](const auto& a, const auto& b) { return a.ms > b.ms; });
  lines.resize(std::min(lines.size(), kMostLines));
  return lines;
}

}  // namespace stoker::diagnose
