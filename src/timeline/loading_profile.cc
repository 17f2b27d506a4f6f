#include "timeline/loading_profile.h"

#include <algorithm>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "model/evidence/source.h"
#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

std::vector<LoadingProfile::Line> costliest_lines(const std::map<model::StackId, int>& stacks,
                                                  const model::StackTable& table, int all_samples,
                                                  int (*first_frame)(const model::Stack&)) {
  using Place = std::pair<std::string, int>;
  std::map<Place, LoadingProfile::Line> lines;
  std::map<std::pair<Place, model::Frame>, std::pair<model::Place, double>> functions;
  for (const auto& [id, count] : largest_first(stacks)) {
    model::Stack stack = table.stack(id);
    const int fetch = first_frame(stack);
    const int user = model::innermost_user_frame(stack, fetch);
    const model::Frame* frame = user < 0 ? nullptr : stack[user];
    stack.erase(stack.begin(), stack.begin() + fetch);
    // A comprehension has a frame of its own on its statement's line.
    const auto place = frame == nullptr ? Place() : Place(frame->file, frame->line);
    const LoadingProfile::Line line{frame, 0, stack, attribution::is_in_collate(stack)};
    lines.try_emplace(place, line).first->second.share += ratio(count, all_samples);
    if (const model::Place beneath = attribution::library_place(stack); beneath.library) {
      const model::Frame function{beneath.library->file, 0, beneath.library->function};
      functions.try_emplace({place, function}, beneath, 0).first->second.second +=
          ratio(count, all_samples);
    }
  }
  for (const auto& [key, function] : functions) {
    if (LoadingProfile::Line& line = lines[key.first]; function.second > line.library_share)
      std::tie(line.library, line.library_share) = function;
  }
  std::vector<LoadingProfile::Line> sorted;
  sorted.reserve(lines.size());
  for (auto& [place, line] : lines) sorted.push_back(std::move(line));
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& a, const auto& b) { return a.share > b.share; });
  return sorted;
}

}  // namespace

LoadingProfile profile_of(const std::vector<const model::Sample*>& samples,
                          const model::StackTable& table, int (*first_frame)(const model::Stack&)) {
  LoadingProfile profile;
  std::map<model::StackId, bool> is_fetching;
  std::map<model::StackId, int> stacks_waiting_for_disk;
  for (const model::Sample* sample : samples) {
    const auto [entry, added] = is_fetching.try_emplace(sample->stack);
    if (added) entry->second = first_frame(table.stack(sample->stack)) >= 0;
    if (!entry->second) continue;
    ++profile.samples;
    ++profile.state_shares[sample->state];
    ++profile.stacks[sample->stack];
    if (sample->state == model::ThreadState::WaitingForDisk)
      ++stacks_waiting_for_disk[sample->stack];
  }
  for (auto& [state, share] : profile.state_shares) share /= profile.samples;
  profile.lines = costliest_lines(profile.stacks, table, profile.samples, first_frame);
  profile.lines_waiting_for_disk =
      costliest_lines(stacks_waiting_for_disk, table, profile.samples, first_frame);
  return profile;
}

double LoadingProfile::share_in(model::ThreadState state) const {
  const auto found = state_shares.find(state);
  return found == state_shares.end() ? 0 : found->second;
}

double LoadingProfile::cpu_share() const {
  return share_in(model::ThreadState::Running) + share_in(model::ThreadState::WaitingForCpu);
}

const LoadingProfile::Line* LoadingProfile::costliest_line() const {
  return samples < threshold::kFewestSamples ? nullptr : &lines.front();
}

}  // namespace stoker::timeline
