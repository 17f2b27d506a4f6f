#include "diagnose/forecasts/change.h"

#include <cmath>

#include "base/statistics.h"
#include "forecast/simulation.h"

namespace stoker::diagnose::forecasts {
namespace {

struct Assumptions {
  double doubts;        // How many times its doubt is added to a cut.
  double new_handover;  // Scales what workers cost where the run had none, as does the next.
  double new_fork;
  double crowding;  // See forecast::Pipeline, as for the next two.
  double team_penalty;
  double gain_of_sharing;
  double lane_gain;      // Storage serves this many times the reads that it was seen to, at once.
  double parallel_part;  // Of the model's work.
  double drift;          // What upheaval does to the model's CPU time.
  double cold_ms;        // What a long pause adds to the model's next turn.
};

// Cold caches cost about the same whatever the model's size and threads, up to this share of it.
constexpr double kMostColdShare = 0.4;
// What copying pages takes of the model's time, if every turn follows a fork and none can show it.
constexpr Cut kCopyingAfterFork{0.25, 0.2};

constexpr Assumptions assumptions_for(Luck luck) {
  switch (luck) {
    case Luck::Bad: return {-1, 2, 3, 0.15, 3, 0.05, 1, 0.3, 0.1, 1};
    case Luck::Usual: return {0, 1, 1, 0.08, 1, 0.3, 2, 0.65, 0, 1.5};
    case Luck::Good: break;
  }
  return {1, 0.3, 0.5, 0, 0, 0.7, 1e3, 0.9, -0.1, 2};
}

double left_after(const Cut& cut, const Assumptions& assumed) {
  return 1 - std::clamp(cut.share + assumed.doubts * cut.doubt, 0.0, 1.0);
}

void change_loader(forecast::Loader& loader, const LoaderChange& change,
                   const Assumptions& assumed) {
  const double overhead =
      (loader.workers == 0 ? assumed.new_handover : 1) * left_after(change.handover, assumed);
  loader.send_ms *= overhead;
  loader.receive_ms *= overhead;
  if (loader.workers == 0 || loader.persistent) loader.fork = loader.fork * assumed.new_fork;
  // A fetch in a worker includes making room for its batch in shared memory.
  const double sharing_ms = loader.workers > 0 && change.workers == 0 ? loader.send_ms : 0;
  loader.workers = change.workers.value_or(loader.workers);
  loader.prefetch = change.prefetch.value_or(loader.prefetch);
  loader.persistent = change.persistent.value_or(loader.persistent);
  for (forecast::Cost& fetch : loader.fetches) {
    fetch.cpu_ms = std::max(fetch.cpu_ms - sharing_ms, fetch.cpu_ms / 2);
    if (change.storage_ms) fetch.storage_ms = *change.storage_ms * std::pow(2, -assumed.doubts);
    fetch = fetch * (left_after(change.loading, assumed) * change.slowdown);
  }
}

void change_team(forecast::Action& action, double threads, double cores, double parallel_part) {
  const auto time_with = [&](double count) {
    return 1 - parallel_part + parallel_part / std::clamp(count, 1.0, std::max(cores, 1.0));
  };
  action.cost.cpu_ms *= time_with(threads) / time_with(action.threads);
  action.threads = threads;
}

bool forks_for_every_turn(const forecast::Rank& rank) {
  if (rank.loaders.empty() || rank.loaders[0].workers == 0 || rank.loaders[0].persistent)
    return false;
  const auto count = [&](forecast::Act act) {
    return std::count_if(rank.loop.begin(), rank.loop.end(), [&](const forecast::Action& action) {
      return action.act == act && action.subject == 0;
    });
  };
  return count(forecast::Act::Take) < 2 * count(forecast::Act::StartPass);
}

// The cores that the job's workers kept busy beside the loop.
double recorded_neighbours(const Replay& replay) {
  double cores = replay.pipeline.ranks.size() - 1.0;
  for (const Loader* loader : replay.loaders) {
    if (loader->summary.workers > 0)
      cores +=
          loader->fetch_cpu_ms * loader->batches / to_ms(replay.training.steady.window.length());
  }
  return std::min({cores, std::max(replay.pipeline.cores - 1, 0.0), 1.0});
}

double recorded_speed_of_shared_cores(const Replay& replay, const forecast::Pipeline& pipeline) {
  const model::HostSummary& host = replay.training.host;
  const double busy_cpus = host.job_cores.value_or(0) + host.other_cores.value_or(0);
  return forecast::speed_of_shared_cores(
      pipeline, std::min(busy_cpus * replay.machine_share, pipeline.cores));
}

void scale_cpu_times(forecast::Pipeline& pipeline, double factor) {
  for (forecast::Rank& rank : pipeline.ranks) {
    for (forecast::Action& action : rank.loop) action.cost.cpu_ms *= factor;
    for (forecast::Loader& loader : rank.loaders) {
      for (forecast::Cost& fetch : loader.fetches) fetch.cpu_ms *= factor;
    }
  }
}

}  // namespace

void Change::add(const Change& other) {
  for (const auto& [index, theirs] : other.loaders) {
    LoaderChange& own = loaders[index];
    if (!own.workers) own.workers = theirs.workers;
    if (!own.prefetch) own.prefetch = theirs.prefetch;
    if (!own.persistent) own.persistent = theirs.persistent;
    if (!own.storage_ms) own.storage_ms = theirs.storage_ms;
    if (own.loading.share == 0) own.loading = theirs.loading;
    if (own.handover.share == 0) own.handover = theirs.handover;
    own.keeps_one_iterator |= theirs.keeps_one_iterator;
  }
  for (const auto& [kind, cut] : other.work) {
    if (cut.share > work[kind].share) work[kind] = cut;
  }
  if (!threads) threads = other.threads;
  if (!cores) cores = other.cores;
  if (relief.share == 0) relief = other.relief;
  without_neighbours |= other.without_neighbours;
  without_quota |= other.without_quota;
}

forecast::Pipeline changed(const Replay& replay, const Change& change, Luck luck) {
  const Assumptions assumed = assumptions_for(luck);
  forecast::Pipeline pipeline = replay.pipeline;
  pipeline.crowding = assumed.crowding;
  pipeline.team_penalty = assumed.team_penalty;
  pipeline.gain_of_sharing = assumed.gain_of_sharing;
  // Recorded CPU times hold the sharing of cores, which the simulation brings about again.
  scale_cpu_times(pipeline, recorded_speed_of_shared_cores(replay, pipeline) * change.cpu_slowdown);
  if (change.cores) pipeline.cores = *change.cores * replay.machine_share;
  if (change.cores || change.without_quota) pipeline.quota_cores = pipeline.cores;
  if (change.without_neighbours) pipeline.other_threads = 0;

  const double crowded = 1 + assumed.crowding * recorded_neighbours(replay);
  const LoaderChange main = change.loaders.contains(0) ? change.loaders.at(0) : LoaderChange{};
  const bool stops_forking =
      main.workers == 0 || main.persistent == true || main.keeps_one_iterator;
  double readers = 0;
  bool has_new_storage = false;
  for (forecast::Rank& rank : pipeline.ranks) {
    const Cut copying = stops_forking && forks_for_every_turn(rank) ? kCopyingAfterFork : Cut{};
    for (const forecast::Loader& loader : rank.loaders) readers += std::max(loader.workers, 1);
    for (const auto& [index, each] : change.loaders) {
      if (index >= std::ssize(rank.loaders)) continue;
      change_loader(rank.loaders[index], each, assumed);
      has_new_storage |= each.storage_ms.has_value();
      if (!each.keeps_one_iterator) continue;
      std::erase_if(rank.loop, [loader = index](const forecast::Action& action) {
        return action.subject == loader &&
               (action.act == forecast::Act::StartPass || action.act == forecast::Act::EndPass);
      });
    }
    for (forecast::Action& action : rank.loop) {
      if (action.act != forecast::Act::Work) continue;
      action.cost.cpu_ms /= crowded;
      if (const auto cut = change.work.find(action.subject); cut != change.work.end())
        action.cost = action.cost * left_after(cut->second, assumed);
      if (action.subject == kWorkAfterFork && stops_forking) action.cost = {};
      if (!action.is_model) continue;
      action.cost.cpu_ms *= left_after(copying, assumed);
      const double most_ms = kMostColdShare * action.cost.cpu_ms;
      action.cost.cpu_ms += std::clamp(change.added_coldness * assumed.cold_ms, -most_ms, most_ms);
      action.cost.cpu_ms *= 1 + change.upheaval * assumed.drift;
      action.cost = action.cost * left_after(change.relief, assumed);
      if (!change.threads) continue;
      // Good luck is work that divides well if threads are added, and badly if they are taken.
      const Luck opposite = luck == Luck::Bad ? Luck::Good : luck == Luck::Good ? Luck::Bad : luck;
      change_team(
          action, *change.threads, pipeline.cores,
          assumptions_for(*change.threads > action.threads ? luck : opposite).parallel_part);
    }
  }
  if (!has_new_storage) pipeline.storage_lanes = std::max(readers, 1.0) * assumed.lane_gain;
  return pipeline;
}

}  // namespace stoker::diagnose::forecasts
