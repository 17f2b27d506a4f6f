#include "diagnose/forecasts/replay.h"

#include <deque>

#include "base/statistics.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::forecasts {
namespace {

constexpr double kMostTurns = 400;  // Over all ranks.
constexpr std::size_t kMostPeers = 3;
constexpr double kTracedCores = 64;  // A trace does not tell, so there are taken to be enough.
constexpr double kNoticeableNeighbours = 0.15;

std::int64_t world_size(const model::Process& process) {
  const model::Note* note = process.last_note_on("trainer");
  return note == nullptr ? 1 : note->integer("world_size").value_or(1);
}

// If the steady state is too long, a stretch around a start of a pass, so that one is replayed.
Excerpt choose_excerpt(const Training& training, int ranks) {
  const SteadyState& steady = training.steady;
  double batches = 0;
  for (const Loader& loader : training.loaders) batches += loader.batches;
  const int steps = static_cast<int>(
      std::max(kMostTurns / ranks / std::max(training.per_step(batches), 1.0), 1.0));
  if (steps >= steady.steps) return {steady.window, steady.steps};
  int first = steady.first_step + steady.steps - steps;
  if (const auto starts = training.steady_spans(model::SpanKind::LoaderStart); !starts.empty())
    first = std::clamp(training.steps.step_at(starts.front()->start), steady.first_step, first);
  return {{training.steps.ends[first - 1], training.steps.ends[first + steps - 1]}, steps};
}

// The same steps of a peer: each ends at about the moment that this rank's does.
std::optional<Excerpt> same_steps(const Steps& steps, const Excerpt& own) {
  const std::vector<Nanos>& ends = steps.ends;
  auto first = std::lower_bound(ends.begin(), ends.end(), own.time.start);
  if (first == ends.end()) return std::nullopt;
  if (first != ends.begin() && own.time.start - first[-1] < *first - own.time.start) --first;
  if (ends.end() - first <= own.steps) return std::nullopt;
  return Excerpt{{*first, first[own.steps]}, own.steps};
}

std::deque<Training> measure_peers(const Training& training, const Excerpt& excerpt) {
  std::deque<Training> peers;
  if (world_size(training.process) < 2) return peers;
  for (const model::Process& process : training.run.processes) {
    if (&process == &training.process || world_size(process) < 2 || peers.size() == kMostPeers)
      continue;
    Steps steps = find_steps(process);
    const std::optional<Excerpt> same = same_steps(steps, excerpt);
    if (!same) continue;
    const int first_step =
        static_cast<int>(std::upper_bound(steps.ends.begin(), steps.ends.end(), same->time.start) -
                         steps.ends.begin());
    measure(peers.emplace_back(
        Training{training.run, process, std::move(steps), {same->time, first_step, same->steps}}));
  }
  return peers;
}

// Of the time in which the job's threads wanted a CPU, the share in which they had one.
double share_of_cpu_granted(const Training& training) {
  double running = 0;
  double wanting = 0;
  for (const Charge& charge : training.ledger.charges()) {
    for (const auto& [state, count] : charge.samples_by_state) {
      const double ms = charge.ms * count / charge.samples;
      running += state == model::ThreadState::Running ? ms : 0;
      wanting += wants_cpu(state) ? ms : 0;
    }
  }
  for (const Loader& loader : training.loaders) {
    if (loader.summary.workers == 0) continue;
    const double ms = loader.fetch_ms * training.per_step(loader.batches);
    running += ms * loader.profile.share_in(model::ThreadState::Running);
    wanting += ms * loader.profile.cpu_share();
  }
  return wanting > 0 ? std::max(running / wanting, 0.05) : 1;
}

void describe_host(Replay& replay) {
  const Training& training = replay.training;
  forecast::Pipeline& pipeline = replay.pipeline;
  replay.machine_share = std::min(ratio(pipeline.ranks.size(), training.trainers_on_host), 1.0);
  double allowed = training.host.cores.value_or(kTracedCores);
  for (const model::HostUsage& usage : training.run.host_usage) {
    if (usage.time > training.steady.window.end || !usage.allowed_cpus) continue;
    allowed = *usage.allowed_cpus;
    pipeline.cpus_per_core = std::max(ratio(allowed, usage.whole_cores.value_or(0)), 1.0);
  }
  pipeline.cores = allowed * replay.machine_share;
  if (training.host.cores && *training.host.cores < allowed)
    pipeline.quota_cores = *training.host.cores * replay.machine_share;
  if (const double others = training.host.other_cores.value_or(0); others > kNoticeableNeighbours) {
    const bool is_throttled = training.host.throttled_share >= threshold::kThrottledShare;
    pipeline.other_threads =
        replay.machine_share * others / (is_throttled ? 1 : share_of_cpu_granted(training));
  }
}

}  // namespace

std::optional<int> Replay::index_of(const Loader& loader) const {
  const auto found = std::find(loaders.begin(), loaders.end(), &loader);
  return found == loaders.end() ? std::nullopt : std::optional<int>(found - loaders.begin());
}

Replay replay_of(const Training& training) {
  const Excerpt excerpt =
      choose_excerpt(training, std::min<int>(training.trainers_on_host, kMostPeers + 1));
  const std::deque<Training> peers = measure_peers(training, excerpt);
  std::vector<const Training*> all = {&training};
  for (const Training& peer : peers) all.push_back(&peer);

  Replay replay{training, {.steps = excerpt.steps}};
  for (const Training* each : all) {
    std::vector<const Training*> others = all;
    std::erase(others, each);
    Script script = write_script(
        *each, each == &training ? excerpt : Excerpt{each->steady.window, excerpt.steps}, others);
    if (each == &training) replay.loaders = script.loaders;
    replay.pipeline.ranks.push_back(std::move(script.rank));
  }
  replay.has_unseen_limits =
      world_size(training.process) > std::ssize(all) || training.trace != nullptr ||
      (!training.loaders.empty() && !replay.index_of(training.loaders.front()));
  describe_host(replay);
  return replay;
}

}  // namespace stoker::diagnose::forecasts
