#include "forecast/replay.h"

#include <deque>

#include "base/statistics.h"
#include "forecast/assumptions.h"
#include "forecast/loop_script.h"

namespace stoker::forecast {
namespace {

using ledger::Charge;

constexpr double kMostTurns = 400;  // Over all ranks.
constexpr std::size_t kMostPeers = 3;

// Steps within `time`. If there are too many, some around a start of a pass, so that one is
// replayed.
Excerpt choose_excerpt(const Facts& facts, Interval time, int ranks) {
  const std::vector<Nanos>& ends = facts.steps.ends;
  const int earliest = facts.steps.step_at(time.start) + 1;
  const int last = facts.steps.step_at(time.end + 1);
  double batches = 0;
  for (const Loader& loader : facts.loaders) batches += loader.batches;
  const int most =
      static_cast<int>(std::max(kMostTurns / ranks / std::max(facts.per_step(batches), 1.0), 1.0));
  const int steps = std::min(most, last - earliest);
  if (steps <= 0) return {};
  int first = last - steps;
  if (const auto starts = facts.steady_spans(model::SpanKind::LoaderStart); !starts.empty())
    first = std::clamp(facts.steps.step_at(starts.front()->start), earliest, first);
  return {{ends[first - 1], ends[first + steps - 1]}, steps};
}

// The same steps of a peer: each ends at about the moment that this rank's does.
std::optional<Excerpt> same_steps(const Facts& peer, const Excerpt& own) {
  const std::vector<Nanos>& ends = peer.steps.ends;
  auto first = std::ranges::lower_bound(ends, own.time.start);
  if (first == ends.end()) return std::nullopt;
  if (first != ends.begin() && own.time.start - first[-1] < *first - own.time.start) --first;
  if (ends.end() - first <= own.steps || first[own.steps] > peer.steady.window.end)
    return std::nullopt;
  return Excerpt{{*first, first[own.steps]}, own.steps};
}

// Of the time in which the job's threads wanted a CPU, the share in which they had one.
double share_of_cpu_granted(const Facts& facts) {
  double running = 0;
  double wanting = 0;
  for (const Charge& charge : facts.ledger.charges()) {
    for (const auto& [state, count] : charge.samples_by_state) {
      const double ms = ratio(charge.ms * count, charge.samples);
      running += state == model::ThreadState::Running ? ms : 0;
      wanting += wants_cpu(state) ? ms : 0;
    }
  }
  for (const Loader& loader : facts.loaders) {
    if (loader.summary.workers == 0) continue;
    const double ms = loader.fetch_ms * facts.per_step(loader.batches);
    running += ms * loader.profile.share_in(model::ThreadState::Running);
    wanting += ms * loader.profile.cpu_share();
  }
  return wanting > 0 ? std::max(running / wanting, kLeastCpuGranted) : 1;
}

void describe_host(Replay& replay) {
  const Facts& facts = replay.facts;
  Pipeline& pipeline = replay.pipeline;
  replay.machine_share = std::min(ratio(pipeline.ranks.size(), facts.machine.trainers), 1.0);
  const double allowed = facts.machine.cpus.value_or(kUnseenCores);
  pipeline.cpus_per_core = facts.machine.cpus_per_core;
  pipeline.cores = allowed * replay.machine_share;
  if (facts.machine.host.cores && *facts.machine.host.cores < allowed)
    pipeline.quota_cores = *facts.machine.host.cores * replay.machine_share;
  if (const double others = facts.machine.host.other_cores.value_or(0);
      others > kNoticeableNeighbours) {
    pipeline.other_threads = replay.machine_share * others /
                             (facts.machine.is_throttled() ? 1 : share_of_cpu_granted(facts));
  }
}

}  // namespace

std::optional<int> Replay::index_of(int loader) const {
  const auto found = std::ranges::find(loaders, loader, &Loader::id);
  return found == loaders.end() ? std::nullopt : std::optional<int>(found - loaders.begin());
}

Replay replay_of(const Facts& facts, std::vector<const Facts*> peers) {
  peers.resize(facts.setup.world_size > 1 ? std::min(peers.size(), kMostPeers) : 0);
  Interval shared = facts.steady.window;
  for (const Facts* peer : peers) shared = shared.within(peer->steady.window);
  Excerpt excerpt = choose_excerpt(facts, shared, static_cast<int>(peers.size()) + 1);
  if (excerpt.steps == 0) excerpt = choose_excerpt(facts, facts.steady.window, 1);
  std::vector<const Facts*> all = {&facts};
  std::ranges::copy_if(peers, std::back_inserter(all),
                       [&](const Facts* peer) { return same_steps(*peer, excerpt).has_value(); });

  Replay replay{facts, {.steps = excerpt.steps}};
  for (const Facts* each : all) {
    std::vector<const Facts*> others = all;
    std::erase(others, each);
    Script script = write_script(*each, same_steps(*each, excerpt).value_or(excerpt), others);
    if (each == &facts) replay.loaders = script.loaders;
    replay.pipeline.ranks.push_back(std::move(script.rank));
  }
  replay.has_unseen_limits = facts.setup.world_size > std::ssize(all) || !facts.machine.cpus ||
                             (!facts.loaders.empty() && !replay.index_of(facts.loaders.front().id));
  describe_host(replay);
  return replay;
}

}  // namespace stoker::forecast
