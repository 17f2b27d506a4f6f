#include "ledger/facts.h"

#include "base/statistics.h"
#include "ledger/account.h"
#include "ledger/collectives.h"
#include "model/thresholds.h"

namespace stoker::ledger {
namespace {

double share_of_backward_in_anomaly_checks(const Facts& facts) {
  std::vector<double> shares;
  Nanos checked = 0;
  Nanos all = 0;
  for (const model::Span* pass : facts.steady_spans(model::SpanKind::Backward)) {
    all += pass->length();
    if (pass->has(model::kAnomalyMode)) checked += pass->length();
    if (pass->inner > 0) shares.push_back(std::min(ratio(pass->inner, pass->length()), 1.0));
  }
  return median(shares) * ratio(checked, all);
}

// Only its formatting of tracebacks is Python, and so in the samples.
void charge_anomaly_detection(Facts& facts) {
  if (facts.share_of_passes_with(model::kAnomalyMode) == 0) return;
  Ledger& ledger = facts.ledger;
  const double formatting_ms = ledger.total([&](const Charge& charge) {
    const auto formats = [](const model::Frame* frame) {
      return frame->function == "format_stack";
    };
    return charge.work == Work::Debug && std::ranges::any_of(facts.stack_of(charge), formats)
               ? charge.ms
               : 0;
  });
  const double native_share =
      ratio(threshold::kNativeAnomalyCost * formatting_ms, total_ms(ledger.of(Work::Forward)));
  ledger.reassign([](const Charge& each) { return each.work == Work::Forward; }, Work::Debug,
                  std::min(native_share, threshold::kMostly));
  ledger.reassign([](const Charge& each) { return each.work == Work::Backward; }, Work::Debug,
                  share_of_backward_in_anomaly_checks(facts));
}

Input input_of(const Facts& facts, const Loader& loader) {
  const auto cost_of = [&](Work work) {
    return facts.ledger.entries([&](const Charge& each) {
      const bool is_own =
          each.loader == loader.id || (each.loader == 0 && &loader == &facts.loaders.front());
      return each.work == work && is_own ? each.exposed_ms : 0;
    });
  };
  Input input{loader, cost_of(Work::LoaderWait), cost_of(Work::LoaderRestart),
              cost_of(Work::Sampler)};
  input.batches_per_step = facts.per_step(std::max(loader.batches, 1));
  // Each restart shuffles anew, and one iterator would do away with both costs.
  if (loader.abandons_passes() && loader.summary.workers > 0)
    input.restart = input.restart + std::exchange(input.sampler, {});

  const Entries first_batches = cost_of(Work::FirstBatchWait);
  const double first_ms = total_ms(first_batches);
  const double wait_ms = total_ms(input.wait);
  const double busy_ms = facts.ledger.total(
      [&](const Charge& each) { return each.evaluating != loader.summary.training ? each.ms : 0; });
  const double lost_ms = wait_ms + first_ms + total_ms(input.restart) + total_ms(input.sampler);
  input.use_ms = std::max(busy_ms - lost_ms, 1e-3) / input.batches_per_step;

  // A pass's first batch is waited for in full. That is the price of restarting if the workers
  // could otherwise keep up, and more of the same slowness if they could not.
  const double supply_ms = loader.fetch_ms / std::max(loader.summary.workers, 1);
  const double shortfall_ms = std::max(supply_ms - input.use_ms, 0.0) * input.batches_per_step;
  const bool is_slow =
      !loader.abandons_passes() && (shortfall_ms > 0 || loader.summary.persistent_workers);
  input.first_batch_ms = is_slow && first_ms + wait_ms > total_ms(input.restart)
                             ? first_ms
                             : std::clamp(shortfall_ms - wait_ms, 0.0, first_ms);
  input.wait = input.wait + scaled(first_batches, input.first_batch_ms);
  input.restart = input.restart + scaled(first_batches, first_ms - input.first_batch_ms);
  input.wait_ms = wait_ms + input.first_batch_ms;
  return input;
}

}  // namespace

Facts::Facts(Timeline timeline) : Timeline(std::move(timeline)), ledger(*this) {
  charge_anomaly_detection(*this);
  charge_waits_for_producers(*this);
  charge_waits_for_gil(*this);
  charge_collectives(*this);
  settle_exposure(*this);
  for (const Loader& loader : loaders) inputs.push_back(input_of(*this, loader));
  account = account_of(*this);
}

std::optional<double> spare_memory(const Facts& facts) {
  if (!facts.is_on_device()) return facts.machine.host.available_bytes;
  const std::optional<model::GpuSummary>& gpu = facts.machine.gpu;
  if (!gpu || !gpu->total_bytes || !gpu->used_bytes) return std::nullopt;
  return *gpu->total_bytes - *gpu->used_bytes;
}

double Facts::explicit_share_of_gc() const {
  const double called_ms = ledger.total([&](const Charge& each) {
    return each.work == Work::Gc && each.user != nullptr &&
                   program.names_at(*each.user).call({"collect"})
               ? each.ms
               : 0;
  });
  return ratio(called_ms, total_ms(ledger.of(Work::Gc)));
}

bool Facts::collects_often() const {
  const model::Span* once = collection_owed_to_start_up();
  return once == nullptr || total_ms(ledger.of(Work::Gc)) - per_step(to_ms(once->length())) >=
                                threshold::kWorthANote * step_ms;
}

// CPython makes a full collection once enough objects have outlived collections of the middle
// generation. Each of those passes on a bounded number, so a loop with few of them grows the heap
// slowly. Their times would mislead: fresh objects are examined ten times as fast as start-up's.
const model::Span* Facts::collection_owed_to_start_up() const {
  enum Generation { Young, Middle, Old };
  const model::Span* full = nullptr;
  int growth_in_loop = 0;
  for (const model::Span* span : steady_spans(model::SpanKind::Gc)) {
    growth_in_loop += span->subject == Middle;
    if (span->subject == Old && std::exchange(full, span) != nullptr) return nullptr;
  }
  if (full == nullptr || explicit_share_of_gc() > 0) return nullptr;
  int growth_before = 0;
  for (const model::Span& span : spans) {
    if (span.kind != model::SpanKind::Gc || span.start >= full->start) continue;
    growth_before = span.subject == Old ? 0 : growth_before + (span.subject == Middle);
  }
  return growth_in_loop < threshold::kMostHeapGrowthInLoop * growth_before ? full : nullptr;
}

}  // namespace stoker::ledger
