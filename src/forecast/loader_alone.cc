#include "forecast/loader_alone.h"

#include "base/statistics.h"
#include "forecast/loader_plan.h"
#include "model/thresholds.h"

namespace stoker::forecast {
namespace {

constexpr std::size_t kMostBatches = 400;

// The loop can be uneven too, as when it takes several batches at once. On a device its host times
// include waits, so only their pattern is kept.
Pipeline loop_over(const Loader& loader, const std::function<Cost(const model::Span&)>& fetch_cost,
                   const Cost& use) {
  const std::size_t count = std::min(loader.fetches.size(), kMostBatches);
  std::vector<double> pattern = loader.ms_between_batches;
  pattern.resize(std::min(pattern.size(), count));
  const double mean_ms = scatter_of(pattern).mean;
  Rank rank{
      .loaders = {{.workers = std::min(loader.summary.workers, threshold::kMostWorkersSimulated),
                   .prefetch = loader.prefetch(),
                   .persistent = true}}};
  for (std::size_t i = 0; i < count; ++i) {
    rank.loaders[0].fetches.push_back(fetch_cost(loader.fetches[i]));
    rank.loop.push_back({Act::Take});
    rank.loop.push_back({.cost = use * (mean_ms > 0 ? pattern[i % pattern.size()] / mean_ms : 1)});
  }
  return {{std::move(rank)}, static_cast<int>(count)};
}

double batch_ms_with(const Facts& facts, const ledger::Input& input, int workers, double slowdown) {
  const Loader& loader = input.loader;
  const double own_ms = std::max(input.use_ms - facts.cpu_wait_ms() / input.batches_per_step, 0.0);
  Pipeline pipeline = loop_over(
      loader, [&](const model::Span& fetch) { return cost_of(fetch, loader.profile) * slowdown; },
      {own_ms});
  pipeline.ranks[0].loaders[0].workers = workers;
  pipeline.cores = facts.machine.free_cores_per_trainer();
  return simulate(pipeline).step_ms;
}

}  // namespace

double wait_with_prefetch_ms(const ledger::Input& input, int prefetch) {
  const auto as_it_was = [](const model::Span& fetch) {
    return Cost{.wait_ms = to_ms(fetch.length())};
  };
  Pipeline pipeline = loop_over(input.loader, as_it_was, {.wait_ms = input.use_ms});
  pipeline.ranks[0].loaders[0].prefetch = prefetch;
  return simulate(pipeline).input_ms;
}

double saving_with_workers_ms(const Facts& facts, const ledger::Input& input, int workers) {
  return input.wait_ms +
         (input.use_ms - batch_ms_with(facts, input, workers, 1)) * input.batches_per_step;
}

std::optional<int> more_workers_for(const Facts& facts, const ledger::Input& input) {
  const Loader& loader = input.loader;
  const int present = loader.summary.workers;
  // Workers must save more than it costs to send their batches and to receive them.
  const double least_ms =
      (present == 0 ? threshold::kHandoversToRepay : 1) * loader.usual_handover_ms();
  if (loader.fetches.empty() || loader.workers_take_turns || loader.fetch_alone_ms() < least_ms)
    return std::nullopt;
  const bool computes = loader.fetch_cpu_ms > threshold::kMostly * loader.fetch_alone_ms();
  std::vector<int> counts = {present};
  for (const int count : kWorkerCounts) {
    if (count > present &&
        (!computes || count <= std::round(facts.machine.free_cores_per_trainer())))
      counts.push_back(count);
  }
  const int best = first_near_best(
      counts, [&](int count) { return 1 / batch_ms_with(facts, input, count, kLoadingHeadroom); });
  return best > present ? std::optional(best) : std::nullopt;
}

}  // namespace stoker::forecast
