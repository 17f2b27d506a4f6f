#include "rules/failures/failures.h"
#include "timeline/hook/import.h"
#include "timeline/samples/phases.h"

namespace stoker::rules {
namespace {

using Group = std::vector<const RankStanding*>;

// Under NCCL a rank does not wait in the collective, but spins at the next call that needs its
// result.
bool is_waiting(const RankStanding& rank) {
  const timeline::Standing& at = rank.standing;
  if (at.share_there < threshold::kStandsStill || at.is_fetching) return false;
  if (at.state == ThreadState::Running)
    return rank.on_device && !at.holds_gil && at.share_of_stack > threshold::kAtOnePlace;
  return at.in_collective || (at.work == Work::Backward && !at.in_users_frame);
}

bool is_at_work(const timeline::Standing& at) {
  const bool spins_in_python = at.holds_gil && at.share_there > threshold::kAtOnePlace;
  const bool computes = at.state == ThreadState::Running || at.cores > threshold::kBusyCores;
  const bool waits_for_data = at.state == ThreadState::WaitingForDisk ||
                              (at.work == Work::LoaderWait && at.workers_are_busy);
  return at.is_long_task || at.share_there < threshold::kStandsStill ||
         (computes && !spins_in_python) || (waits_for_data && !at.is_fetching);
}

Ranks numbers_of(const Group& group) {
  Ranks numbers;
  for (const RankStanding* rank : group) numbers.sorted.push_back(rank->rank);
  std::ranges::sort(numbers.sorted);
  return numbers;
}

// The largest last; of two alike, the one that is further on in training.
std::vector<Group> by_place(const Group& ranks) {
  std::map<std::optional<Place>, Group> places;
  for (const RankStanding* rank : ranks)
    places[rank->has_ended ? std::nullopt : std::optional(rank->standing.place)].push_back(rank);
  std::vector<Group> groups;
  groups.reserve(places.size());
  for (auto& [place, group] : places) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    return std::tuple(group.size(), !group.front()->standing.in_collective, group.front()->passes);
  });
  return groups;
}

void show_groups(const Group& ranks, Finding& finding) {
  const std::vector<Group> groups = by_place(ranks);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i + 1 >= threshold::kMostNamed && i + 1 < groups.size()) continue;
    const RankStanding& one = *groups[i].front();
    const Value passes = only_if(one.passes > 0, one.passes);
    if (one.has_ended) {
      finding.show(Clue::RanksEnded, numbers_of(groups[i]), passes);
    } else {
      finding.show(Clue::RanksStand, numbers_of(groups[i]),
                   Seconds{to_seconds(one.standing.silence)}, one.standing.place, passes);
    }
  }
  std::set<std::int64_t> lengths;
  for (const RankStanding* rank : ranks) {
    if (rank->batches_per_epoch) lengths.insert(*rank->batches_per_epoch);
  }
  if (lengths.size() > 1) finding.show(Clue::UnevenLoaders, *lengths.begin(), *lengths.rbegin());
}

}  // namespace

std::vector<RankStanding> standings_of_ranks(const Run& run) {
  std::vector<RankStanding> ranks;
  for (const Process& process : run.processes) {
    if (run.attached ? process.samples.empty() || timeline::is_loader_worker(run, process)
                     : timeline::world_size_of(process) == 1)
      continue;
    const std::optional<int> number = timeline::rank_of(process);
    const Nanos since = timeline::last_progress(run, process);
    RankStanding rank{number.value_or(ranks.size()), timeline::standing_since(since, run, process)};
    if (run.attached && !number && (!rank.standing.where || rank.standing.is_launcher)) continue;
    rank.threshold = timeline::hang_threshold(run, rank.standing);
    // One that ended while others still stood.
    rank.has_ended =
        process.last_note_on("exception") == nullptr && rank.standing.silence < rank.threshold &&
        (run.ending || since + rank.standing.silence < run.last_seen - rank.threshold / 2);
    rank.on_device = process.last_note_on("device") != nullptr;
    for (const Span& span : process.spans) {
      if (span.kind == SpanKind::Backward && !span.has(kFailed))
        rank.passes = std::max<std::int64_t>(rank.passes + 1, run.attached ? 0 : span.subject);
    }
    if (const auto loaders = process.notes_on("loader"); !loaders.empty())
      rank.batches_per_epoch = loaders.front()->integer("length");
    rank.standing.workers_are_busy =
        rank.standing.silence >= rank.threshold &&
        std::ranges::any_of(timeline::workers_of(run, process), [&](const Process* worker) {
          return timeline::standing_since(since, run, *worker).cores > threshold::kBusyCores;
        });
    ranks.push_back(std::move(rank));
  }
  return ranks;
}

MaybeFinding stuck_ranks(const std::vector<RankStanding>& ranks) {
  Group all;
  Group waiting;
  Group stalled;
  Group ended;
  for (const RankStanding& rank : ranks) {
    if (!rank.has_ended && (rank.standing.silence < rank.threshold ||
                            (!is_waiting(rank) && is_at_work(rank.standing))))
      return std::nullopt;
    all.push_back(&rank);
    (rank.has_ended ? ended : is_waiting(rank) ? waiting : stalled).push_back(&rank);
  }
  if (waiting.empty() || ranks.size() < 2) return std::nullopt;
  const std::vector<Group> groups = by_place(waiting);
  Finding finding = fault(Impact::Hang, Cause::RankStalled);
  Group odd = stalled.empty() ? ended : stalled;
  if (!stalled.empty()) {
    finding.advise(Advice::SeeWhyItStands);
  } else if (!ended.empty() || groups.size() > 1) {
    for (std::size_t i = 0; ended.empty() && i + 1 < groups.size(); ++i)
      odd.insert(odd.end(), groups[i].begin(), groups[i].end());
    finding = fault(Impact::Hang, Cause::CollectiveMismatch,
                    ended.empty() ? Form::WaitInDifferentCalls : Form::WaitForEndedRank);
    finding.advise(Advice::EvenBatches);
  } else {
    finding.take_form(Form::AllWaitAtOneLine);
    finding.advise(Advice::SuspectUnseenRank);
  }
  finding.ranks = numbers_of(odd).sorted;
  finding.where = (odd.empty() || odd.front()->has_ended ? waiting : odd).front()->standing.where;
  show_groups(all, finding);
  return finding;
}

}  // namespace stoker::rules
