#include "diagnose/forecasts/loader_plan.h"

#include <cmath>
#include <set>
#include <utility>

#include "base/statistics.h"
#include "diagnose/forecasts/remedies.h"
#include "diagnose/host_load.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::forecasts {
namespace {

constexpr int kWorkerCounts[] = {0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32};
constexpr int kPrefetchDepths[] = {4, 8, 16, 32, 64};
// Workers that only just keep up in one short run would fall behind in another.
constexpr double kLoadingHeadroom = 1.2;
// A wait for a server does not shrink when the loop runs faster, and a spare worker takes no CPU.
constexpr double kWaitingHeadroom = 2;
constexpr double kCloseToBest = 0.97;
constexpr double kUsableShare = 0.8;
// A forked worker comes to own the pages that it touches, which reference counts make many.
constexpr double kCopiedShare = 0.5;

std::set<int> counts_to_try(const Forecaster& forecaster, int index) {
  const Loader& loader = *forecaster.replay().loaders[index];
  const int prefetch = forecaster.replay().pipeline.ranks.front().loaders[index].prefetch;
  const int most = most_workers_that_fit(loader, prefetch, forecaster.training());
  std::set<int> counts = {loader.summary.workers};
  for (const int count : kWorkerCounts) {
    if (count <= most) counts.insert(count);
  }
  return counts;
}

// The first of `values` that comes close to the best of them.
template <typename Gain>
int first_near_best(const std::vector<int>& values, const Gain& gain) {
  std::vector<double> gains;
  gains.reserve(values.size());
  for (const int value : values) gains.push_back(gain(value));
  const double best = *std::max_element(gains.begin(), gains.end());
  const auto near = std::find_if(gains.begin(), gains.end(),
                                 [&](double each) { return each >= kCloseToBest * best; });
  return near == gains.end() ? values.front() : values[near - gains.begin()];
}

// Past this, a replay gains only by crowding the trainer or other processes off the cores.
double most_workers_for_the_cores(const Loader& loader, const Training& training) {
  const double alone_ms =
      loader.fetch_ms * (1 - loader.profile.share_in(model::ThreadState::WaitingForCpu));
  if (!training.host.cores || loader.fetch_cpu_ms <= 0) return threshold::kMostWorkersAdvised;
  return std::ceil(*training.host.cores / training.trainers_on_host *
                   std::max(alone_ms / loader.fetch_cpu_ms - 0.1, 1.0));
}

}  // namespace

int most_workers_that_fit(const Loader& loader, int prefetch, const Training& training) {
  const model::Process& like_a_worker =
      loader.workers.empty() ? training.process : *loader.workers.back();
  const double queue_bytes = batch_bytes(loader, training).value_or(0) * prefetch;
  const double worker_bytes =
      queue_bytes +
      kCopiedShare *
          process_load(like_a_worker, "", training.steady.window).resident_bytes.value_or(0);
  const double usable = kUsableShare / training.trainers_on_host;
  double most = 1e6;
  if (training.host.available_bytes && worker_bytes > 0)
    most = loader.summary.workers + usable * *training.host.available_bytes / worker_bytes;
  const model::Note* shm = training.process.last_note_on("shm");
  if (shm != nullptr && shm->integer("free_bytes") && queue_bytes > 0) {
    // The batch in use lies there too.
    most = std::min(most, usable * *shm->integer("free_bytes") / queue_bytes - 1.0 / prefetch);
  }
  return static_cast<int>(std::max(most, 0.0));
}

int best_workers(const Forecaster& forecaster, int index, const Change& given) {
  Change change = given;
  const Loader& loader = *forecaster.replay().loaders[index];
  std::vector<int> counts = {loader.summary.workers};
  for (const int count : counts_to_try(forecaster, index)) {
    if (count != counts.front() &&
        count <= most_workers_for_the_cores(loader, forecaster.training())) {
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

forecast::Settings best_settings(const Forecaster& forecaster, int index, Change given,
                                 bool keeps_results) {
  const Training& training = forecaster.training();
  const Loader& loader = *forecaster.replay().loaders[index];
  const forecast::Loader& recorded = forecaster.replay().pipeline.ranks.front().loaders[index];
  LoaderChange& own = given.loaders[index];
  forecast::Settings settings;
  const auto set = [&](std::string_view name, const std::string& value) {
    settings[key_for(name, loader, training)] = value;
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
    if (depth > recorded.prefetch && most_workers_that_fit(loader, depth, training) >= workers)
      depths.push_back(depth);
  }
  const int depth = first_near_best(depths, [&](int each) {
    own.prefetch = each;
    return forecaster.expected_speedup(given);
  });
  if (depth != recorded.prefetch) set("loader.prefetch_factor", std::to_string(depth));
  return settings;
}

}  // namespace stoker::diagnose::forecasts
