#include "diagnose/rules/rules.h"

#include <algorithm>
#include <utility>

#include "base/statistics.h"
#include "diagnose/rules/packing.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

using model::Finding;

MaybeFinding explain_wait(const Input& input) {
  for (const auto rule :
       {native_loader_wait, starved_workers, slow_storage, sampled_bursts, costly_handover,
        bursty_input, slow_collate, slow_item_line, too_few_workers, slow_item}) {
    MaybeFinding finding = rule(input);
    if (finding) offer_packing(input, *finding);
    if (finding) return finding;
  }
  return std::nullopt;
}

// A shortage of CPUs can show in the trainer, the workers and their start-up, and is one cause.
void add(std::vector<Finding>& findings, MaybeFinding finding) {
  if (!finding) return;
  const auto same = std::find_if(findings.begin(), findings.end(),
                                 [&](const Finding& each) { return each.cause == finding->cause; });
  if (!is_cpu_shortage(*finding) || same == findings.end())
    return findings.push_back(std::move(*finding));
  if (finding->cost_ms > same->cost_ms) std::swap(*finding, *same);
  *same->cost_ms += *finding->cost_ms;
  const bool may_save_more = !finding->fixes.empty() && finding->fixes.front().may_save_more;
  for (model::Fix& fix : same->fixes) {
    fix.saves_at_most_ms = same->cost_ms;
    fix.may_save_more |= may_save_more;
  }
}

}  // namespace

const model::Note* note_on_loader(const Input& input, std::string_view topic) {
  for (const model::Note* note : input.training.process.notes_on(topic)) {
    if (note->integer("id") == input.loader.id) return note;
  }
  return nullptr;
}

Input input_of(const Training& training, const Loader& loader) {
  const bool is_main = &loader == &training.loaders.front();
  const auto cost_of = [&](Work work) {
    return exposed_ms(training.ledger.where([&](const Charge& charge) {
      return charge.work == work && (charge.loader == loader.id || (charge.loader == 0 && is_main));
    }));
  };
  Input input{training,
              loader,
              cost_of(Work::LoaderWait),
              cost_of(Work::LoaderRestart),
              cost_of(Work::Sampler),
              training.per_step(std::max(loader.batches, 1))};
  // Each restart shuffles anew, and one iterator would do away with both costs.
  if (loader.abandons_passes() && loader.summary.workers > 0) {
    input.restart_ms += std::exchange(input.sampler_ms, 0);
  }
  const double first_batch_ms = cost_of(Work::FirstBatchWait);
  const double busy_ms = total_ms(training.ledger.where(
      [&](const Charge& charge) { return charge.evaluating != loader.summary.training; }));
  const double lost_ms = input.wait_ms + input.restart_ms + input.sampler_ms + first_batch_ms;
  input.use_ms = std::max(busy_ms - lost_ms, 1e-3) / input.batches_per_step;

  // A pass's first batch is waited for in full. That is the price of restarting if the workers
  // could otherwise keep up, and more of the same slowness if they could not.
  const double supply_ms = loader.fetch_ms / std::max(loader.summary.workers, 1);
  const double shortfall_ms = std::max(supply_ms - input.use_ms, 0.0) * input.batches_per_step;
  const bool is_slow =
      !loader.abandons_passes() && (shortfall_ms > 0 || loader.summary.persistent_workers);
  input.first_batch_ms = is_slow && first_batch_ms + input.wait_ms > input.restart_ms
                             ? first_batch_ms
                             : std::clamp(shortfall_ms - input.wait_ms, 0.0, first_batch_ms);
  input.wait_ms += input.first_batch_ms;
  input.restart_ms += first_batch_ms - input.first_batch_ms;
  return input;
}

std::vector<Finding> apply_rules(const Training& training) {
  std::vector<Finding> findings;
  if (training.trace != nullptr) {
    add(findings, traced_wait(training));
  } else {
    for (const Loader& loader : training.loaders) {
      const Input input = input_of(training, loader);
      add(findings, worker_restart(input));
      add(findings, slow_sampler(input));
      if (input.wait_ms > 0) add(findings, explain_wait(input));
    }
  }
  for (const auto rule :
       {python_in_step, checkpoint_stall, logging_stall, debug_mode, recompilation, starved_trainer,
        launch_bound, device_sync, slow_transfer, op_on_cpu, communication_bound, gpu_shared,
        gpu_throttled, swapping_trainer, growing_workers, slow_producer, gil_contention,
        frequent_evaluation}) {
    add(findings, rule(training));
  }
  charge_for_collections(training, findings);
  if (MaybeFinding fallback = cpu_fallback(training)) {
    // That charges for all of the model's time, its waits for a CPU too.
    if (const MaybeFinding starved = starved_trainer(training))
      std::erase_if(findings, [&](const Finding& each) { return each.cause == starved->cause; });
    findings.push_back(std::move(*fallback));
  }
  for (Finding& finding : findings) limit_to_time_off_the_cpu(training, finding);
  grade(findings, training.step_ms);
  return findings;
}

void grade(std::vector<Finding>& findings, double step_ms) {
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.cost_ms && *finding.cost_ms < threshold::kWorthANote * step_ms;
  });
  for (Finding& finding : findings) {
    if (finding.cost_ms) {
      const bool is_problem = *finding.cost_ms >= threshold::kProblem * step_ms;
      finding.severity = is_problem ? model::Severity::Problem : model::Severity::Note;
    }
  }
  // Any fix may also end an unmeasured cost, as when the line it removes wakes a spinning pool.
  const bool has_hidden_cost =
      std::any_of(findings.begin(), findings.end(), [](const Finding& each) {
        return each.is_problem() && !each.fixes.empty() && each.fixes.front().may_save_more;
      });
  for (Finding& finding : findings) {
    for (model::Fix& fix : finding.fixes) {
      // Something always remains of a step.
      if (fix.saves_at_most_ms && !fix.may_save_more && !has_hidden_cost)
        fix.ceiling = step_ms / std::max(step_ms - *fix.saves_at_most_ms, step_ms / 1000);
    }
  }
  model::sort_findings(findings);
}

}  // namespace stoker::diagnose::rules
