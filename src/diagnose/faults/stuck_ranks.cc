#include "diagnose/faults/stuck_ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "diagnose/distributed/collectives.h"
#include "diagnose/inferred/phases.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::ThreadState;
using Group = std::vector<const RankStanding*>;

constexpr double kOneStack = 0.85;
constexpr std::size_t kMostGroupsNamed = 3;

// Under NCCL a rank does not wait in the collective, but spins at the next call that needs its
// result.
bool is_waiting(const RankStanding& rank) {
  const Standing& at = rank.standing;
  if (at.share_there < threshold::kStandsStill || at.is_fetching) return false;
  if (at.state == ThreadState::Running)
    return rank.on_device && !at.holds_gil && at.share_of_stack > kOneStack;
  return at.in_collective || (at.work == Work::Backward && !at.in_users_frame);
}

bool is_at_work(const Standing& at) {
  const bool spins_in_python = at.holds_gil && at.share_there > kOneStack;
  const bool waits_for_loader = at.work == Work::LoaderWait && !at.is_fetching;
  return at.is_long_task || at.share_there < threshold::kStandsStill ||
         (at.state == ThreadState::Running && !spins_in_python) ||
         (at.state == ThreadState::WaitingForDisk && !at.is_fetching) ||
         (at.cores > 0.3 && !spins_in_python) || (waits_for_loader && at.workers_are_busy);
}

std::vector<int> numbers_of(const Group& group) {
  std::vector<int> numbers;
  for (const RankStanding* rank : group) numbers.push_back(rank->rank);
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

std::string place_of(const RankStanding& rank) {
  return rank.has_ended ? "" : describe_place(rank.standing);
}

// The largest last; of two alike, the one that is further on in training.
std::vector<Group> by_place(const Group& ranks) {
  std::map<std::string, Group> places;
  for (const RankStanding* rank : ranks) places[place_of(*rank)].push_back(rank);
  std::vector<Group> groups;
  groups.reserve(places.size());
  for (auto& [place, group] : places) groups.push_back(std::move(group));
  const auto weight = [](const Group& group) {
    return std::tuple(group.size(), !group.front()->standing.in_collective, group.front()->passes);
  };
  std::stable_sort(groups.begin(), groups.end(),
                   [&](const Group& a, const Group& b) { return weight(a) < weight(b); });
  return groups;
}

void describe_groups(const Group& ranks, model::Finding& finding) {
  const std::vector<Group> groups = by_place(ranks);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i + 1 >= kMostGroupsNamed && i + 1 < groups.size()) continue;
    const RankStanding& one = *groups[i].front();
    finding.evidence.push_back(fmt::format(
        "{}: {}{}", name_ranks(numbers_of(groups[i])),
        one.has_ended
            ? "ended"
            : fmt::format("for {} at {}", format_duration(to_seconds(one.standing.silence)),
                          place_of(one)),
        one.passes > 0 ? ", after " + count_of(one.passes, "backward pass") : ""));
  }
  std::set<std::int64_t> lengths;
  for (const RankStanding* rank : ranks) {
    if (rank->batches_per_epoch) lengths.insert(*rank->batches_per_epoch);
  }
  if (lengths.size() > 1)
    finding.evidence.push_back(fmt::format("the ranks' loaders have from {} to {} batches",
                                           *lengths.begin(), *lengths.rbegin()));
}

}  // namespace

std::vector<RankStanding> standings_of_ranks(const model::Run& run) {
  std::vector<RankStanding> ranks;
  for (const model::Process& process : run.processes) {
    const model::Note* note = process.last_note_on("trainer");
    if (run.attached ? process.samples.empty() || is_loader_worker(run, process)
                     : world_size_of(process) == 1)
      continue;
    const Nanos since = last_progress(run, process);
    RankStanding rank{
        static_cast<int>(note == nullptr ? ranks.size() : note->integer("rank").value_or(0)),
        standing_since(since, run, process)};
    if (run.attached && note == nullptr && (!rank.standing.where || rank.standing.is_launcher))
      continue;
    rank.threshold = hang_threshold(run, rank.standing);
    rank.raised = process.last_note_on("exception") != nullptr;
    // One that ended while others still stood.
    rank.has_ended =
        !rank.raised && rank.standing.silence < rank.threshold &&
        (run.ending || since + rank.standing.silence < run.last_seen - rank.threshold / 2);
    rank.on_device = process.last_note_on("device") != nullptr;
    for (const model::Span& span : process.spans) {
      if (span.kind == model::SpanKind::Backward && !span.has(model::kFailed))
        rank.passes = std::max<std::int64_t>(rank.passes + 1, run.attached ? 0 : span.subject);
    }
    if (const auto loaders = process.notes_on("loader"); !loaders.empty())
      rank.batches_per_epoch = loaders.front()->integer("length");
    for (const model::Span& span : process.spans) {
      const model::Process* worker = span.kind == model::SpanKind::WorkerStarted
                                         ? run.process(static_cast<int>(span.count))
                                         : nullptr;
      if (worker != nullptr && rank.standing.silence >= rank.threshold)
        rank.standing.workers_are_busy |= standing_since(since, run, *worker).cores > 0.3;
    }
    ranks.push_back(std::move(rank));
  }
  return ranks;
}

std::optional<model::Finding> stuck_ranks(const std::vector<RankStanding>& ranks) {
  Group all;
  Group waiting;
  Group stalled;
  Group ended;
  for (const RankStanding& rank : ranks) {
    all.push_back(&rank);
    if (!rank.has_ended && (rank.standing.silence < rank.threshold ||
                            (!is_waiting(rank) && is_at_work(rank.standing))))
      return std::nullopt;
    (rank.has_ended ? ended : is_waiting(rank) ? waiting : stalled).push_back(&rank);
  }
  const std::vector<Group> groups = by_place(waiting);
  if (waiting.empty() || ranks.size() < 2) return std::nullopt;

  model::Finding finding{.cause = "collective-mismatch", .severity = model::Severity::Problem};
  Group odd = stalled.empty() ? ended : stalled;
  if (!stalled.empty()) {
    finding.cause = "rank-stalled";
    finding.title = "The other ranks wait for one that stands still";
    finding.fixes.push_back(
        {"See why this line does not return on that rank. A longer timeout will not help."});
  } else if (!ended.empty() || groups.size() > 1) {
    for (std::size_t i = 0; ended.empty() && i + 1 < groups.size(); ++i)
      odd.insert(odd.end(), groups[i].begin(), groups[i].end());
    finding.title = ended.empty() ? "The ranks wait for each other in different collectives"
                                  : "Ranks wait for one that has already ended";
    finding.fixes.push_back(
        {"Give every rank the same number of batches (drop_last, DistributedSampler, or "
         "model.join()), and call each "
         "collective on all ranks or on none. A longer timeout will not help."});
  } else {
    finding.cause = "rank-stalled";
    finding.title = "Every rank that was recorded waits at the same line";
    finding.fixes.push_back(
        {"Suspect a rank with no recording here, the network or a GPU: --nccl-debug keeps NCCL's "
         "log and dumps."});
  }
  finding.ranks = numbers_of(odd);
  finding.where = (odd.empty() || odd.front()->has_ended ? waiting : odd).front()->standing.where;
  describe_groups(all, finding);
  return finding;
}

}  // namespace stoker::diagnose
