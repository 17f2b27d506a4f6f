#include <algorithm>

#include "attribution/activities.h"
#include "rules/rules.h"

namespace stoker::rules {
namespace {

struct Copying {
  double bytes = 0;
  Interval time;
  double inherited_bytes = 0;
};

// A page that is copied becomes private, and the worker's size stays as it was. So does one that
// the trainer writes, but that costs the worker no fault.
Copying copying_by(const Process& worker) {
  std::vector<const ProcessUsage*> counts;
  for (const ProcessUsage& usage : worker.usage) {
    if (usage.private_bytes && usage.held_bytes() && usage.faulted_bytes) counts.push_back(&usage);
  }
  // The first count may come before the trainer has written to its model.
  if (counts.size() < 3) return {};
  const auto gain = [&](Reading ProcessUsage::*column) {
    return 1.0 * ((counts.back()->*column).value_or(0) - (counts[1]->*column).value_or(0));
  };
  const double late_bytes = std::min(gain(&ProcessUsage::private_bytes) -
                                         std::max(gain(&ProcessUsage::anonymous_bytes), 0.0) -
                                         std::max(gain(&ProcessUsage::shared_bytes), 0.0),
                                     gain(&ProcessUsage::faulted_bytes));
  if (late_bytes < threshold::kMuchMemoryBytes) return {};
  const double inherited = counts.front()->anonymous_bytes.value_or(0);
  const ProcessUsage& last = *counts.back();
  return {
      last.private_bytes.value_or(0) - std::max(last.anonymous_bytes.value_or(0) - inherited, 0.0),
      {worker.usage.front().time, last.time},
      inherited};
}

// The line of Python that made most of the trainer's memory before the fork.
const Frame* maker_of_objects(const Facts& facts, Nanos fork) {
  std::map<const Frame*, double> made;
  auto sample = facts.samples.begin();
  const auto track = facts.course.usage;
  for (std::size_t i = 1; i < track.size() && track[i - 1].time < fork; ++i) {
    const auto first = sample;
    sample = std::ranges::lower_bound(first, facts.samples.end(), track[i].time, {}, &Sample::time);
    for (auto each = first; each != sample; ++each) {
      const Stack stack = facts.stacks.stack(each->stack);
      const int user = innermost_user_frame(stack);
      if (user >= 0 && (each->gil == Gil::Held || each->gil == Gil::HeldToCollect) &&
          !attribution::is_importing(stack))
        made[stack[user]] +=
            1.0 * (track[i].resident_bytes.value_or(0) - track[i - 1].resident_bytes.value_or(0)) /
            (sample - first);
    }
  }
  const auto lines = largest_first(made);
  return lines.empty() || lines.front().second < threshold::kMuchMemoryBytes ? nullptr
                                                                             : lines.front().first;
}

}  // namespace

MaybeClaim copied_pages(const Facts& facts) {
  for (const Loader& loader : facts.loaders) {
    Copying most;
    for (const Process* worker : loader.workers) {
      if (const Copying own = copying_by(*worker); own.bytes > most.bytes) most = own;
    }
    if (most.bytes < threshold::kMemoryGrowthBytes) continue;
    const double workers = loader.summary.workers * facts.machine.trainers;
    const double bytes_per_s = workers * ratio(most.bytes, to_seconds(most.time.length()));
    const std::optional<double> free_bytes = facts.machine.host.available_bytes;
    const bool may_run_out =
        free_bytes && workers * (most.inherited_bytes - most.bytes) > *free_bytes;

    Claim claim(Cause::MemoryGrowth);
    claim.impact = may_run_out ? Impact::Leak : Impact::Slowdown;
    claim.is_outside_step = true;
    claim.since = most.time.start;
    claim.take_form(Form::CopiedPages);
    const Frame* maker = maker_of_objects(facts, most.time.start);
    claim.where = maker != nullptr ? facts.program.locate(*maker) : loader.summary.where;
    claim.show(Clue::CopiedByWorkers, Bytes{most.bytes}, Seconds{to_seconds(most.time.length())},
               Bytes{most.inherited_bytes}, Bytes{bytes_per_s},
               only_if(may_run_out, Seconds{ratio(free_bytes.value_or(0), bytes_per_s)}));
    claim.advise(Advice::IndexInArrays);
    return claim;
  }
  return std::nullopt;
}

}  // namespace stoker::rules
