#include "forecast/change.h"

#include <cmath>

#include "base/statistics.h"
#include "forecast/loop_script.h"
#include "forecast/model_time.h"
#include "forecast/simulation.h"

namespace stoker::forecast {
namespace {

double left_after(const Cut& cut, const Assumptions& assumed) {
  return 1 - std::clamp(cut.share + assumed.doubts * cut.doubt, 0.0, 1.0);
}

void change_loader(LoaderCosts& loader, const LoaderChange& change, const Assumptions& assumed) {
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
  for (Cost& fetch : loader.fetches) {
    fetch.cpu_ms = std::max(fetch.cpu_ms - sharing_ms, fetch.cpu_ms / 2);
    if (change.storage_ms) fetch.storage_ms = *change.storage_ms * std::pow(2, -assumed.doubts);
    fetch = fetch * (left_after(change.loading, assumed) * change.slowdown);
  }
}

void change_team(Move& move, double threads, double cores, double parallel_part) {
  const auto time_with = [&](double count) {
    return 1 - parallel_part + parallel_part / std::clamp(count, 1.0, std::max(cores, 1.0));
  };
  move.cost.cpu_ms *= time_with(threads) / time_with(move.threads);
  move.threads = threads;
}

// The cores that the job's workers kept busy beside the loop.
double recorded_neighbours(const Replay& replay) {
  double cores = replay.pipeline.ranks.size() - 1.0;
  for (const Loader* loader : replay.loaders) {
    if (loader->summary.workers > 0)
      cores += loader->fetch_cpu_ms * loader->batches / to_ms(replay.facts.steady.window.length());
  }
  return std::min({cores, std::max(replay.pipeline.cores - 1, 0.0), 1.0});
}

double recorded_speed_of_shared_cores(const Replay& replay, const Pipeline& pipeline) {
  const model::HostSummary& host = replay.facts.machine.host;
  const double busy_cpus = host.job_cores.value_or(0) + host.other_cores.value_or(0);
  return speed_of_shared_cores(pipeline,
                               std::min(busy_cpus * replay.machine_share, pipeline.cores));
}

void scale_cpu_times(Pipeline& pipeline, double factor) {
  for (Rank& rank : pipeline.ranks) {
    for (Move& move : rank.loop) move.cost.cpu_ms *= factor;
    for (LoaderCosts& loader : rank.loaders) {
      for (Cost& fetch : loader.fetches) fetch.cpu_ms *= factor;
    }
  }
}

// The model's time after the change, over that before.
double left_of_model(const Facts& facts, const Change& change, const Assumptions& assumed) {
  if (change.model.empty() || !facts.account) return 1;
  // On the CPU the replay counts collectives with the model.
  const double all_ms =
      facts.account->ms +
      (facts.device ? 0 : ledger::total_ms(facts.ledger.of(ledger::Work::Communication)));
  const double left =
      std::max(1 - ratio(saved_in_model_ms(facts, change.model), all_ms), kLeastOfModel);
  const bool is_measured = facts.account->basis == model::Basis::Measured && !facts.device;
  const double doubt = (is_measured ? 1 : kDoubtOfEstimate) * kDoubtOfModelGain;
  return left * std::exp(-assumed.doubts * doubt * std::abs(std::log(left)));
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
  if (device.share == 0) device = other.device;
  model.insert(model.end(), other.model.begin(), other.model.end());
  if (!threads) threads = other.threads;
  if (!cores) cores = other.cores;
  if (relief.share == 0) relief = other.relief;
  without_neighbours |= other.without_neighbours;
  without_quota |= other.without_quota;
}

Pipeline changed(const Replay& replay, const Change& change, Case which) {
  const Assumptions& assumed = kAssumptions[which];
  Pipeline pipeline = replay.pipeline;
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
  const double model_left = left_of_model(replay.facts, change, assumed);
  double readers = 0;
  bool has_new_storage = false;
  for (Rank& rank : pipeline.ranks) {
    for (const LoaderCosts& loader : rank.loaders) readers += std::max(loader.workers, 1);
    for (const auto& [index, each] : change.loaders) {
      if (index >= std::ssize(rank.loaders)) continue;
      change_loader(rank.loaders[index], each, assumed);
      has_new_storage |= each.storage_ms.has_value();
      if (!each.keeps_one_iterator) continue;
      std::erase_if(rank.loop, [loader = index](const Move& move) {
        return move.subject == loader && (move.act == Act::StartPass || move.act == Act::EndPass);
      });
    }
    for (Move& move : rank.loop) {
      move.device_ms *= left_after(change.device, assumed) * model_left;
      if (move.act != Act::Work) continue;
      move.cost.cpu_ms /= crowded;
      if (const auto cut = change.work.find(move.subject); cut != change.work.end())
        move.cost = move.cost * left_after(cut->second, assumed);
      if (move.subject == kWorkAfterFork && stops_forking) move.cost = {};
      if (!move.is_model) continue;
      if (!replay.facts.device) move.cost = move.cost * model_left;
      move.cost.cpu_ms *= 1 + change.size * assumed.drift;
      move.cost = move.cost * left_after(change.relief, assumed);
      if (!change.threads) continue;
      // At best the work divides well if threads are added, and badly if they are taken away.
      const int likewise = *change.threads > move.threads ? which : Best - which;
      change_team(move, *change.threads, pipeline.cores, kAssumptions[likewise].parallel_part);
    }
  }
  if (!has_new_storage) pipeline.storage_lanes = std::max(readers, 1.0) * assumed.lane_gain;
  return pipeline;
}

}  // namespace stoker::forecast
