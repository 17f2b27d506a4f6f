#include <algorithm>

#include "attribution/activities.h"
#include "rules/rules.h"
#include "rules/trend/growth.h"

namespace stoker::rules {
namespace {

struct Outlook {
  std::optional<double> seconds_left;
  bool fits_in_epoch = false;  // With room to spare, if it stops when the first epoch does.
};

Outlook outlook_for(const Growth& growth, std::optional<double> free_bytes, const Facts& facts) {
  if (!free_bytes) return {};
  const std::optional<double> steps = steps_per_epoch(facts);
  const double left_s =
      steps ? (*steps - std::fmod(facts.steps.ends.size(), *steps)) * facts.step_ms / 1000 : 0;
  return {*free_bytes / growth.bytes_per_s,
          steps && growth.bytes_per_s * left_s < threshold::kShareForCaches * *free_bytes};
}

// The host's other trainers are taken to grow alike.
std::optional<double> free_on_host(const Facts& facts) {
  const std::optional<double> bytes = facts.machine.host.available_bytes;
  return bytes ? std::optional(*bytes / facts.machine.trainers) : std::nullopt;
}

bool is_in_first_epoch(const Facts& facts) {
  return facts.course.has_beginning &&
         facts.steps.ends.size() <= steps_per_epoch(facts).value_or(0);
}

// Less growth will do where the hook has seen what holds it.
std::optional<Growth> unbounded_growth_in(const timeline::MemoryTrack& track,
                                          std::optional<double> free_bytes, const Facts& facts,
                                          bool is_on_host) {
  if (facts.course.keepers.empty())
    return growth_of_batches(facts) ? std::nullopt : growth_in(track, facts);
  const timeline::Keeper& keeper = facts.course.keepers.front();
  if (keeper.most_bytes && keeper.most_bytes < free_bytes) return std::nullopt;
  return growth_in(track, facts,
                   keeper.may_be_cache ? threshold::kMemoryGrowthBytes : threshold::kKeptBytes,
                   is_on_host ? keeper.bytes_per_s : 0);
}

// An array that was made whole, such as a replay buffer, becomes resident as it is written.
bool fills_reserved_memory(const Growth& growth, const Facts& facts) {
  const auto usage = facts.course.usage;
  const auto first = std::ranges::lower_bound(usage, growth.time.start, {}, &ProcessUsage::time);
  const auto last = std::ranges::lower_bound(usage, growth.time.end, {}, &ProcessUsage::time);
  if (first == last || last == usage.end()) return false;
  const auto gain = [&](Reading ProcessUsage::*column) {
    return ((*last).*column).value_or(0) - ((*first).*column).value_or(0);
  };
  return gain(&ProcessUsage::reserved_bytes) + gain(&ProcessUsage::shared_bytes) <
             threshold::kProblem * gain(&ProcessUsage::anonymous_bytes) &&
         last->reserved_bytes.value_or(0) - last->anonymous_bytes.value_or(0) < free_on_host(facts);
}

MaybeClaim claim_on_growth(const Growth& growth, const Outlook& outlook, const Facts& facts) {
  const double left_s = outlook.seconds_left.value_or(0);
  if (left_s > threshold::kLongestRunSeconds) return std::nullopt;
  Claim claim(Cause::MemoryGrowth);
  const double run_s = to_seconds(facts.course.life.length());
  claim.impact = left_s <= std::max(threshold::kSoonSeconds, run_s) ? Impact::Leak : Impact::Note;
  claim.since = growth.time.start;
  claim.show(Clue::MemoryRate, Bytes{growth.bytes}, Seconds{to_seconds(growth.time.length())},
             Bytes{growth.bytes_per_s}, Bytes{growth.bytes_per_s * facts.step_ms / 1000},
             only_if(outlook.seconds_left.has_value(), Seconds{left_s}));
  return claim;
}

void doubt_as_cache(Claim& claim) {
  claim.impact = Impact::Doubt;
  claim.show(Clue::MayBeACache);
}

// Of the lines that add to it, one that ran in the loop.
std::optional<Location> where_it_grows(const timeline::Keeper& keeper, const Facts& facts) {
  const std::vector<Frame> lines = facts.program.lines_with([&](const Name& name) {
    const bool calls_it =
        name.is_called && (name.path == keeper.name || name.path == "self." + keeper.name);
    return attribution::what_grows_by(name) == keeper.name || (keeper.may_be_cache && calls_it);
  });
  for (const Frame& line : lines) {
    const auto is_beside = [&](const Charge& each) {
      return std::ranges::any_of(facts.stack_of(each), [&](const Frame* frame) {
        return frame->file == line.file && frame->function == line.function;
      });
    };
    if (lines.size() == 1 || std::ranges::any_of(facts.ledger.charges(), is_beside))
      return facts.program.locate(line);
  }
  return std::nullopt;
}

// It keeps every batch, so memory must grow at the rate at which they come.
std::optional<Location> cycle_behind(const Growth& growth, const Facts& facts) {
  double bytes_per_s = 0;
  for (const Loader& loader : facts.loaders)
    bytes_per_s +=
        loader.batch_bytes.value_or(0) * loader.batches / to_seconds(facts.steady.window.length());
  if (bytes_per_s < threshold::kLargeLine * growth.bytes_per_s || !is_in_first_epoch(facts))
    return std::nullopt;
  for (const Frame& line : facts.program.lines_with(
           [](const Name& name) { return name.is_called && name.is({"cycle"}); })) {
    const attribution::Script& script = facts.program.script(line.file);
    for (const Name& name : script.names_at(line.line)) {
      if (name.is({"cycle"}) && script.package_of(name.first()) == "itertools")
        return facts.program.locate(line);
    }
  }
  return std::nullopt;
}

// Returns whether it may be a cache.
bool name_what_holds_it(Claim& claim, const Growth& growth, const Facts& facts) {
  if ((claim.where = cycle_behind(growth, facts))) {
    claim.show(Clue::CycleKeeps);
    claim.advise(Advice::LoopForEver, kChangesResults);
    return false;
  }
  if (facts.course.keepers.empty()) {
    claim.advise(Advice::FindWhatIsKept);
    return !facts.loaders.empty() && facts.loaders.front().summary.workers == 0;
  }
  const timeline::Keeper& keeper = facts.course.keepers.front();
  claim.where = where_it_grows(keeper, facts);
  claim.show(Clue::Keeper, keeper.name, keeper.holds_graphs);
  claim.advise(Edit({keeper.holds_graphs ? Advice::DetachKept : Advice::BoundKept, keeper.name}));
  return keeper.may_be_cache;
}

// The one line of the data set's code that adds to something that outlives the call.
std::optional<Location> where_loading_keeps(const Loader& loader, const Facts& facts) {
  std::set<std::pair<std::string, int>> seen;
  std::optional<Location> found;
  for (const LoadingProfile::Line& line : loader.profile.lines) {
    if (line.user == nullptr) continue;
    const attribution::Names names =
        facts.program.script(line.user->file).names_around(line.user->line);
    for (const Name& name : names) {
      const auto is_made_here = [&](const Name& other) {
        return other.is_assigned && other.path == name.first();
      };
      if (attribution::what_grows_by(name) && std::ranges::none_of(names, is_made_here) &&
          seen.emplace(line.user->file, name.line).second)
        found = facts.program.locate({line.user->file, name.line, line.user->function});
    }
  }
  return seen.size() == 1 ? found : loader.summary.where;
}

}  // namespace

MaybeClaim growing_trainer(const Facts& facts) {
  const std::optional<Growth> growth =
      unbounded_growth_in(facts.course.trainer, free_on_host(facts), facts, true);
  if (!growth || (facts.course.keepers.empty() && fills_reserved_memory(*growth, facts)))
    return std::nullopt;
  const Outlook outlook = outlook_for(*growth, free_on_host(facts), facts);
  MaybeClaim claim = claim_on_growth(*growth, outlook, facts);
  if (claim && name_what_holds_it(*claim, *growth, facts) && outlook.fits_in_epoch &&
      is_in_first_epoch(facts))
    doubt_as_cache(*claim);
  return claim;
}

MaybeClaim growing_device_memory(const Facts& facts) {
  const std::optional<Growth> growth =
      unbounded_growth_in(facts.course.device, spare_memory(facts), facts, false);
  if (!growth) return std::nullopt;
  MaybeClaim claim =
      claim_on_growth(*growth, outlook_for(*growth, spare_memory(facts), facts), facts);
  if (!claim) return claim;
  claim->take_form(Form::GrowingDeviceMemory);
  name_what_holds_it(*claim, *growth, facts);
  return claim;
}

MaybeClaim growing_workers(const Facts& facts) {
  const std::optional<Growth> growth = growth_in(facts.course.workers, facts);
  const auto loader =
      std::ranges::find_if(facts.loaders, [](const Loader& each) { return !each.workers.empty(); });
  if (!growth || loader == facts.loaders.end() || growth_of_batches(facts)) return std::nullopt;
  const Outlook outlook = outlook_for(*growth, free_on_host(facts), facts);
  MaybeClaim claim = claim_on_growth(*growth, outlook, facts);
  if (!claim) return claim;
  claim->take_form(Form::GrowingWorkers);
  claim->where = where_loading_keeps(*loader, facts);
  claim->advise(Advice::BoundWorkersCache);
  if (outlook.fits_in_epoch && !loader->summary.persistent_workers) {
    claim->impact = Impact::Note;  // The epoch's end frees it.
  } else if (outlook.fits_in_epoch && is_in_first_epoch(facts)) {
    doubt_as_cache(*claim);
  }
  return claim;
}

}  // namespace stoker::rules
