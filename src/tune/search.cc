#include "tune/search.h"

#include <algorithm>

#include "base/error.h"
#include "tune/loss_check.h"

namespace stoker::tune {
namespace {

constexpr std::size_t kMostCandidates = 5;
constexpr std::size_t kMostRounds = 6;
// A machine's speed can swing by nearly 2x, so one pair proves only more than that.
constexpr double kProofInOnePair = 2;
constexpr double kWorthKeeping = 1.05;
constexpr double kWorthAnotherTrial = 1.1;

using settings::drops_workers;

// What a later candidate's speed must be, over the leader's, to take its place.
double margin_to_lead(const Settings& later, const Settings& leading) {
  // Trials read cached samples, and workers would hide some of a real run's slower loading.
  if (drops_workers(leading) && !drops_workers(later)) return 1 / kWorthKeeping;
  return later.size() < leading.size() ? 1 : kWorthKeeping;  // More settings must earn their place.
}

class Searcher {
 public:
  Searcher(const RunTrial& run_trial, bool keeps_results)
      : run_trial_(run_trial), keeps_results_(keeps_results) {}

  Search search() {
    if (!try_baseline())
      throw Error("the budget ran out before the job had trained; raise --budget");
    explore();
    while (!search_.ran_out_of_time && confirm_the_leader()) {
    }
    if (const Candidate* best = leader(); best != nullptr && has_won(*best))
      search_.winner = best - search_.candidates.data();
    return std::move(search_);
  }

 private:
  std::optional<Trial> run(const Settings& settings) {
    std::optional<Trial> trial = search_.ran_out_of_time ? std::nullopt : run_trial_(settings);
    search_.ran_out_of_time = !trial;
    search_.was_denied_a_write |= trial && trial->was_denied_a_write;
    return trial;
  }

  bool try_baseline() {
    std::optional<Trial> trial = run({});
    if (!trial) return false;
    if (!trial->failure.empty()) throw Error("the job cannot be measured: " + trial->failure);
    if (!search_.baseline.steps) search_.baseline = std::move(trial->diagnosis);
    baseline_pace_ = trial->pace;
    return true;
  }

  // A setting that the hook refused, or that met nothing to apply to, took no part in the trial.
  std::optional<Pace> try_candidate(Candidate& candidate) {
    std::optional<Trial> trial = run(candidate.settings);
    if (!trial) return std::nullopt;
    candidate.rejection = trial->failure;
    if (!trial->failure.empty()) return std::nullopt;
    Settings applied;
    std::string refusal = "it met nothing to apply to";
    for (const model::AppliedSetting& setting : trial->diagnosis.forecasts.settings) {
      if (setting.applied) applied[setting.key] = setting.value;
      if (!setting.refusals.empty() && !setting.key.ends_with("_factor"))
        refusal = setting.refusals.front();
    }
    if (applied.empty()) {
      candidate.rejection = refusal;
      return std::nullopt;
    }
    if (settings::changes_arithmetic(applied))
      candidate.rejection = why_losses_differ(search_.baseline.losses, trial->diagnosis.losses);
    candidate.settings = std::move(applied);
    if (!candidate.rejection.empty()) return std::nullopt;
    candidate.diagnosis = std::move(trial->diagnosis);
    return trial->pace;
  }

  // The first that is new and promises more than `least`, on top of `given`.
  std::optional<Candidate> next_candidate(const std::vector<model::Proposal>& proposals,
                                          const Settings& given, double least) {
    for (const model::Proposal& proposal : proposals) {
      Settings settings = proposal.set;
      settings.insert(given.begin(), given.end());
      if (keeps_results_ && settings::changes_results(settings)) continue;
      if (proposal.forecast && proposal.forecast->expected < least) continue;
      if (std::count(tried_.begin(), tried_.end(), settings) > 0) continue;
      tried_.push_back(settings);
      return Candidate{settings, given.empty() ? proposal.forecast : std::nullopt};
    }
    return std::nullopt;
  }

  // Loading in the trainer changes how often its heap is returned and faulted in again. That can
  // cost or save a fifth and no forecast sees it, so a close second that keeps workers is timed
  // too.
  std::optional<Candidate> rival_with_workers(const Candidate& best) {
    if (!best.forecast || !std::all_of(tried_.begin(), tried_.end(), drops_workers))
      return std::nullopt;
    std::vector<model::Proposal> rivals = search_.baseline.forecasts.trials;
    std::erase_if(rivals, [](const model::Proposal& each) { return drops_workers(each.set); });
    return next_candidate(rivals, {}, best.forecast->low);
  }

  // Each trial is a diagnosis too, so the best so far may show what to change next.
  void explore() {
    while (search_.candidates.size() < kMostCandidates) {
      const Candidate* best = leader();
      const double reached = best == nullptr ? 0 : best->speedup().expected;
      std::optional<Candidate> next;
      if (reached > kWorthKeeping) {
        const model::Forecasts& forecasts = best->diagnosis.forecasts;
        next = next_candidate(forecasts.trials, best->settings, kWorthAnotherTrial);
        const bool beat_no_workers = !drops_workers(best->settings) &&
                                     std::any_of(tried_.begin(), tried_.end(), drops_workers);
        if (!next && !beat_no_workers)
          next = next_candidate(forecasts.last_trials, best->settings, kWorthAnotherTrial);
        if (!next) next = rival_with_workers(*best);
        // A gain that falls short but leaves no problem is the machine's noise, or all there is.
        if (!next && best->diagnosis.verdict == model::Verdict::Healthy) return;
      }
      const bool disappoints = best == nullptr || !best->forecast || reached < best->forecast->low;
      if (!next && disappoints)
        next = next_candidate(search_.baseline.forecasts.trials, {}, reached * kWorthAnotherTrial);
      if (!next) return;
      const std::optional<Pace> pace = try_candidate(*next);
      if (search_.ran_out_of_time) return;
      if (pace) next->pairs.push_back({baseline_pace_, *pace});
      search_.candidates.push_back(std::move(*next));
    }
  }

  // Returns false once the answer is clear.
  bool confirm_the_leader() {
    Candidate* best = leader();
    if (best == nullptr || has_won(*best) || rounds_ == kMostRounds) return false;
    // The order changes each time, so that a drift in the machine's speed favours neither.
    const bool baseline_first = ++rounds_ % 2 == 1;
    if (baseline_first && !try_baseline()) return false;
    const std::optional<Pace> pace = try_candidate(*best);
    if (pace && (baseline_first || try_baseline())) best->pairs.push_back({baseline_pace_, *pace});
    return true;
  }

  Candidate* leader() {
    Candidate* best = nullptr;
    for (Candidate& each : search_.candidates) {
      if (!each.rejection.empty() || each.pairs.empty()) continue;
      const model::Speedup speedup = each.speedup();
      if (speedup.high < kWorthKeeping ||
          (each.pairs.size() > 1 && speedup.expected < kWorthKeeping))
        continue;
      if (best == nullptr || speedup.expected > best->speedup().expected *
                                                    margin_to_lead(each.settings, best->settings))
        best = &each;
    }
    return best;
  }

  static bool has_won(const Candidate& candidate) {
    const model::Speedup speedup = candidate.speedup();
    // A forecast rests on the ledger and not on the machine's speed, so it is a second witness.
    const bool was_foreseen = candidate.forecast && candidate.forecast->low > kWorthKeeping;
    const bool stands_alone = candidate.pairs.size() == 1 && !was_foreseen;
    return speedup.low > 1 && speedup.expected >= (stands_alone ? kProofInOnePair : kWorthKeeping);
  }

  const RunTrial& run_trial_;
  bool keeps_results_;
  Search search_;
  Pace baseline_pace_;
  std::vector<Settings> tried_;
  std::size_t rounds_ = 0;
};

}  // namespace

Search search_settings(const RunTrial& run_trial, bool keeps_results) {
  return Searcher(run_trial, keeps_results).search();
}

}  // namespace stoker::tune
