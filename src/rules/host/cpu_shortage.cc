#include "rules/host/cpu_shortage.h"

namespace stoker::rules {
namespace {

// A quota stops the recorder along with the job, so samples miss some of the wait. What the trainer
// wanted of a CPU and did not get is a lower bound that does not depend on when they were taken.
Entries model_held_back(const Facts& facts) {
  const std::optional<double> cores = facts.machine.trainer.cores;
  if (!facts.machine.is_throttled() || !cores || facts.device) return {};
  const auto wanted = [](const Charge& each) {
    return each.exposed_ms_in(ThreadState::Running) +
           each.exposed_ms_in(ThreadState::WaitingForCpu);
  };
  const double wanted_ms = facts.ledger.total(wanted);
  const double share = ratio(wanted_ms - *cores * facts.step_ms, wanted_ms);
  Entries held = facts.ledger.entries(
      [&](const Charge& each) { return is_model_work(each.work) ? share * wanted(each) : 0; });
  for (LedgerEntry& entry : held) entry.state = ThreadState::WaitingForCpu;
  return held;
}

// The share of loading that waits for a CPU. Under a quota it comes from each fetch's own CPU time,
// since a pause can fall in a fetch so short that it is hardly ever sampled.
double starved_share(const Facts& facts, const Loader& loader) {
  const bool is_sampled = loader.profile.costliest_line() != nullptr;
  const double sampled = is_sampled ? loader.profile.share_in(ThreadState::WaitingForCpu) : 0;
  const bool was_watched = is_sampled || (loader.workers.empty() && !facts.samples.empty());
  if (!facts.machine.is_throttled() || loader.fetches.empty() || !was_watched) return sampled;
  double share = 1 - ratio(loader.fetch_cpu_ms, loader.fetch_ms);
  for (const auto& [state, in_state] : loader.profile.state_shares) {
    if (!wants_cpu(state)) share -= in_state;
  }
  return std::max(share, sampled);
}

}  // namespace

CpuShortage cpu_shortage(const Facts& facts, bool with_pipelines) {
  CpuShortage shortage{facts.ledger.exposed_in_model(ThreadState::WaitingForCpu)};
  if (Entries held = model_held_back(facts); total_ms(held) > total_ms(shortage.model))
    shortage.model = std::move(held);
  for (const Input& input : facts.inputs) {
    const Loader& loader = input.loader;
    const double share = starved_share(facts, loader);
    // If loading would be too slow even with a CPU to itself, the wait for one is not the cause.
    const double gained_ms = share * loader.fetch_ms / std::max(loader.summary.workers, 1);
    if (input.wait_ms <= 0 || share < threshold::kStarvedWorkers ||
        gained_ms < threshold::kMostly * input.wait_ms_per_batch() ||
        (loader.kind == Loader::Kind::TfData && !with_pipelines))
      continue;
    shortage.loading = shortage.loading + input.wait;
    if (shortage.late != nullptr && shortage.late->wait_ms >= input.wait_ms) continue;
    shortage.late = &input;
    shortage.share_of_loading = share;
  }
  return shortage;
}

MaybeClaim with_shortage(Claim claim, const Facts& facts, const CpuShortage& shortage) {
  claim.explains = claim.explains + shortage.model + shortage.loading;
  // More CPUs cannot shorten what one thread computes. The kernel counts that exactly, where
  // samples tend to overstate the wait.
  if (const auto cores = facts.machine.trainer.cores;
      cores && facts.machine.busy_threads == 1 && !claim.at_most_ms)
    claim.at_most_ms = std::max(1 - *cores, 0.0) * facts.step_ms;
  const double least_ms = threshold::kShareWorthNaming * claim.ms();
  if (total_ms(shortage.loading) > least_ms) {
    claim.show(Clue::LoadingWaitsForCpu, Share{shortage.share_of_loading});
    const LoadingLine* line = shortage.late->loader.profile.costliest_line();
    if (line != nullptr && line->user != nullptr && line->share > threshold::kMostly)
      claim.fixes.push_back(cheaper_item_fix(facts, *shortage.late, *line, true));
  }
  if (total_ms(shortage.model) > least_ms)
    claim.show(Clue::TrainerWaitsForCpu, Ms{total_ms(shortage.model)});
  return claim;
}

}  // namespace stoker::rules
