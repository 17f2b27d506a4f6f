#include "forecast/loader_costs.h"

#include <numeric>
#include <set>

#include "base/statistics.h"
#include "forecast/assumptions.h"
#include "model/thresholds.h"

namespace stoker::forecast {
namespace {

using namespace ledger;
using model::SpanKind;
using model::ThreadState;

constexpr std::size_t kMostFetches = 2000;
double sum_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end());
}

double ledger_ms(const Facts& facts, const Loader& loader, Work work) {
  return total_ms(facts.ledger.where(
      [&](const Charge& charge) { return charge.work == work && charge.loader == loader.id; }));
}

// A new worker's first fetch copies pages and opens files, which is a cost of restarting.
void set_first_fetches_apart(LoaderCosts& costs, const std::vector<model::Span>& fetches) {
  std::set<int> workers;
  std::vector<std::size_t> firsts;
  std::vector<double> usual_ms;
  for (std::size_t i = 0; i < fetches.size(); ++i) {
    if (workers.insert(fetches[i].thread).second) {
      firsts.push_back(i);
    } else {
      usual_ms.push_back(costs.fetches[i].total_ms());
    }
  }
  if (std::ssize(firsts) <= costs.workers) return;
  Cost all;
  for (const std::size_t i : firsts) all = all + costs.fetches[i];
  const double cold_ms = std::min(all.cpu_ms * kColdShare / firsts.size(), kMostColdMs);
  const double mean_ms = usual_ms.empty() ? all.total_ms() / firsts.size() - cold_ms
                                          : sum_of(usual_ms) / usual_ms.size();
  const double kept = std::min(ratio(mean_ms * firsts.size(), all.total_ms()), 1.0);
  for (const std::size_t i : firsts) costs.fetches[i] = costs.fetches[i] * kept;
  costs.first_fetch = all * ((1 - kept) / firsts.size());
}

void add_fetches(LoaderCosts& costs, const Loader& loader, const Facts& facts,
                 const Excerpt& excerpt) {
  std::vector<model::Span> fetches = loader.fetches;
  std::erase_if(fetches, [](const model::Span& fetch) { return fetch.has(model::kFailed); });
  const auto is_outside = [&](const model::Span& f) { return !excerpt.time.contains(f.start); };
  if (!std::all_of(fetches.begin(), fetches.end(), is_outside)) std::erase_if(fetches, is_outside);
  fetches.resize(std::min(fetches.size(), kMostFetches));

  double recorded_ms = 0;
  for (const model::Span& fetch : fetches) recorded_ms += to_ms(fetch.length());
  const double mean_ms =
      loader.summary.workers > 0
          ? loader.fetch_ms
          : ratio(ledger_ms(facts, loader, Work::LoaderWait), facts.per_step(loader.batches));
  const double scale = ratio(mean_ms * fetches.size(), recorded_ms);
  for (const model::Span& fetch : fetches)
    costs.fetches.push_back(cost_of(fetch, loader.profile) * scale);
  if (costs.workers > 0) set_first_fetches_apart(costs, fetches);
}

std::vector<double> span_lengths_ms(const Facts& facts, const Loader& loader, SpanKind kind) {
  std::vector<double> lengths;
  for (const model::Span* span : facts.steady_spans(kind)) {
    if (span->subject == loader.id) lengths.push_back(to_ms(span->length()));
  }
  return lengths;
}

void add_handover(LoaderCosts& costs, const Loader& loader, const Facts& facts) {
  const double usual_ms = kHandoverInLoop * loader.usual_handover_ms();
  costs.receive_ms = costs.send_ms = usual_ms;
  if (loader.summary.workers == 0) {
    costs.send_ms += loader.batch_bytes.value_or(0) / kHandoverBytesPerMs;
    if (!loader.batch_bytes)
      costs.receive_ms = costs.send_ms = std::max(usual_ms, kHandoverShare * loader.fetch_ms);
    return;
  }
  // The quickest batches were ready, and took only the time to receive them.
  const double batches_per_step = facts.per_step(loader.batches);
  const double sampler_ms = ratio(ledger_ms(facts, loader, Work::Sampler), batches_per_step);
  const double wait_ms = ratio(ledger_ms(facts, loader, Work::LoaderWait), batches_per_step);
  const double quick_ms =
      std::min(quantile(span_lengths_ms(facts, loader, SpanKind::Batch), kQuickBatches), wait_ms);
  const double supply_ms = loader.fetch_ms / loader.summary.workers;
  const bool keeps_up = supply_ms < kKeepingUp * ratio(facts.step_ms, batches_per_step);
  costs.receive_ms = keeps_up && sampler_ms < wait_ms ? quick_ms : std::min(quick_ms, usual_ms);
  costs.send_ms = std::min(costs.send_ms, costs.receive_ms);
}

void add_restarts(LoaderCosts& costs, const Loader& loader, const Facts& facts,
                  const Excerpt& excerpt) {
  costs.fork = kFork;
  costs.stop = kStop;
  costs.ready_ms = kReadyMs;
  const std::vector<const model::Span*> starts = facts.steady_spans(SpanKind::LoaderStart);
  const auto passes = std::count_if(starts.begin(), starts.end(), [&](const model::Span* span) {
    return span->subject == loader.id && excerpt.time.contains(span->start);
  });
  if (costs.workers == 0 || passes == 0) return;
  const double all_ms = ledger_ms(facts, loader, Work::LoaderRestart) * facts.steady.steps;
  const double stop_ms = sum_of(span_lengths_ms(facts, loader, SpanKind::LoaderEnd));
  // Persistent workers still restart if their loader is made anew for each pass.
  if (costs.persistent && std::ssize(loader.workers) <= costs.workers) return;
  costs.persistent = false;
  const double fork_ms = std::clamp(all_ms - stop_ms, 0.0,
                                    sum_of(span_lengths_ms(facts, loader, SpanKind::LoaderStart)));
  const double per_pass = facts.per_step(excerpt.steps) / passes;
  costs.fork = {fork_ms * per_pass / costs.workers};
  costs.stop = {0, stop_ms * per_pass / costs.workers};
  costs.ready_ms = std::max(all_ms - stop_ms - fork_ms, 0.0) * per_pass;
}

}  // namespace

Cost cost_of(const model::Span& fetch, const LoadingProfile& profile) {
  const double cpu_ms = to_ms(std::min(fetch.cpu, fetch.length()));
  const double rest_ms = to_ms(fetch.length()) - cpu_ms;
  if (profile.samples < threshold::kFewestSamples) return {cpu_ms, rest_ms};
  const double off_cpu = 1 - profile.share_in(ThreadState::Running);
  if (off_cpu < threshold::kTrace) return {cpu_ms + rest_ms};
  const double reading = profile.share_in(ThreadState::WaitingForDisk);
  const double waiting = std::max(1 - profile.cpu_share() - reading, 0.0);
  return {cpu_ms, rest_ms * waiting / off_cpu, rest_ms * reading / off_cpu};
}

LoaderCosts costs_of(const Loader& loader, const Facts& facts, const Excerpt& excerpt) {
  LoaderCosts costs{.workers = std::clamp(loader.summary.workers, 0, 512),
                    .prefetch = loader.prefetch(),
                    .persistent = loader.summary.persistent_workers};
  add_fetches(costs, loader, facts, excerpt);
  add_handover(costs, loader, facts);
  add_restarts(costs, loader, facts, excerpt);
  return costs;
}

}  // namespace stoker::forecast
