#include "forecast/loader_plan.h"

#include <cmath>
#include <set>
#include <utility>

#include "model/thresholds.h"
#include "settings/settings.h"
#include "timeline/host_load.h"

namespace stoker::forecast {
namespace {

std::set<int> counts_to_try(const Forecaster& forecaster, int index) {
  const Loader& loader = *forecaster.replay().loaders[index];
  const int prefetch = forecaster.replay().pipeline.ranks.front().loaders[index].prefetch;
  const int most = most_workers_that_fit(loader, prefetch, forecaster.facts());
  std::set<int> counts = {loader.summary.workers};
  for (const int count : kWorkerCounts) {
    if (count <= most) counts.insert(count);
  }
  return counts;
}

// Past this, a replay gains only by crowding the trainer or other processes off the cores.
double most_workers_for_the_cores(const Loader& loader, const Facts& facts) {
  if (!facts.machine.host.cores || loader.fetch_cpu_ms <= 0) return threshold::kMostWorkersAdvised;
  return std::ceil(*facts.machine.host.cores / facts.machine.trainers *
                   std::max(loader.fetch_alone_ms() / loader.fetch_cpu_ms - kWaitingIgnored, 1.0));
}

}  // namespace

int best_workers(const Forecaster& forecaster, int index, Change change) {
  const Loader& loader = *forecaster.replay().loaders[index];
  std::vector<int> counts = {loader.summary.workers};
  for (const int count : counts_to_try(forecaster, index)) {
    if (count != counts.front() &&
        count <= most_workers_for_the_cores(loader, forecaster.facts())) {
      counts.push_back(count);
    }
  }
  // The present count comes first, unless results are to change anyway.
  if (change.loaders[index].persistent == true) std::sort(counts.begin(), counts.end());
  change.loaders[index].slowdown = std::lerp(kLoadingHeadroom, kWaitingHeadroom,
                                             loader.profile.share_in(model::ThreadState::Asleep));
  return first_near_best(counts, [&](int count) {
    change.loaders[index].workers = count;
    return forecaster.expected_speedup(change);
  });
}

int first_near_best(const std::vector<int>& values, const std::function<double(int)>& gain) {
  std::vector<double> gains;
  gains.reserve(values.size());
  for (const int value : values) gains.push_back(gain(value));
  const double best = *std::max_element(gains.begin(), gains.end());
  const auto near = std::find_if(gains.begin(), gains.end(),
                                 [&](double each) { return each >= kCloseToBest * best; });
  return near == gains.end() ? values.front() : values[near - gains.begin()];
}

int most_workers_that_fit(const Loader& loader, int prefetch, const Facts& facts) {
  const model::ProcessSummary like_a_worker =
      loader.workers.empty()
          ? facts.machine.trainer
          : timeline::process_load(*loader.workers.back(), "", facts.steady.window);
  const double queue_bytes = loader.batch_bytes.value_or(0) * prefetch;
  const double worker_bytes = queue_bytes + kCopiedShare * like_a_worker.resident_bytes.value_or(0);
  const double usable = kUsableShare / facts.machine.trainers;
  double most = 1e6;
  if (facts.machine.host.available_bytes && worker_bytes > 0)
    most = loader.summary.workers + usable * *facts.machine.host.available_bytes / worker_bytes;
  if (facts.machine.shm_free_bytes && queue_bytes > 0) {
    // The batch in use lies there too.
    most = std::min(most, usable * *facts.machine.shm_free_bytes / queue_bytes - 1.0 / prefetch);
  }
  return static_cast<int>(std::max(most, 0.0));
}

model::WorkerCurve worker_curve(const Forecaster& forecaster, int index) {
  const Loader& loader = *forecaster.replay().loaders[index];
  model::WorkerCurve curve{loader.summary.workers, best_workers(forecaster, index, {})};
  const std::set<int> counts = counts_to_try(forecaster, index);
  if (*counts.rbegin() == curve.best && curve.best < threshold::kMostWorkersAdvised)
    curve.most_that_fit = curve.best;
  const int last = std::max({2 * curve.best, curve.current, 8});
  for (const int count : counts) {
    if (count > last) break;
    Change change;
    change.loaders[index].workers = count;
    curve.points[count] = count == curve.current ? model::Speedup{} : forecaster.speedup(change);
  }
  return curve;
}

model::Settings best_settings(const Forecaster& forecaster, int index, Change given,
                              bool keeps_results) {
  const Facts& facts = forecaster.facts();
  const Loader& loader = *forecaster.replay().loaders[index];
  const LoaderCosts& recorded = forecaster.replay().pipeline.ranks.front().loaders[index];
  LoaderChange& own = given.loaders[index];
  model::Settings chosen;
  const auto set = [&](std::string_view name, const std::string& value) {
    chosen[settings::key_for_loader(name, loader.name.place)] = value;
  };
  if (!keeps_results) {
    if (loader.passes > 0 && !loader.summary.persistent_workers) own.persistent = true;
    own.workers = best_workers(forecaster, index, given);
    if (own.workers != recorded.workers) set("loader.num_workers", std::to_string(*own.workers));
    const double with_persistence = forecaster.expected_speedup(given);
    const bool may_persist = std::exchange(own.persistent, std::nullopt).has_value();
    // The hook may refuse to do without workers, and persistence is then the next best thing.
    const bool is_fallback = own.workers == 0 && recorded.workers > 0;
    if (may_persist &&
        (is_fallback || forecaster.expected_speedup(given) < kCloseToBest * with_persistence)) {
      own.persistent = true;
      set("loader.persistent_workers", "true");
    }
  }
  const int workers = own.workers.value_or(recorded.workers);
  std::vector<int> depths = {recorded.prefetch};
  for (const int depth : kPrefetchDepths) {
    if (depth > recorded.prefetch && most_workers_that_fit(loader, depth, facts) >= workers)
      depths.push_back(depth);
  }
  const int depth = first_near_best(depths, [&](int each) {
    own.prefetch = each;
    return forecaster.expected_speedup(given);
  });
  if (depth != recorded.prefetch) set("loader.prefetch_factor", std::to_string(depth));
  return chosen;
}

}  // namespace stoker::forecast
