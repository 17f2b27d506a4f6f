#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/distributed/collectives.h"
#include "diagnose/distributed/straggler.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::Diagnosis;
using Times = std::vector<CollectiveTime>;

struct Comparison {
  Blame blame;
  double transfer_ms = 0;
  std::size_t typical = 0;
  double waiting_ms = 0;
};

// The rank that comes last waits for no one, so the least that any rank spends is the transfer.
Comparison compare_waits(const Times& times) {
  Comparison result{Blame(times.size())};
  double shortest = 0;
  double own = 0;
  for (const auto& [number, wait] : times.front().by_pass) {
    std::vector<Nanos> lengths;
    for (const CollectiveTime& rank : times) {
      if (const auto pass = rank.by_pass.find(number); pass != rank.by_pass.end())
        lengths.push_back(pass->second);
    }
    if (lengths.size() < times.size()) continue;
    result.blame.add_meeting(lengths);
    shortest += *std::min_element(lengths.begin(), lengths.end());
    own += wait;
  }
  const bool are_dated = result.blame.meetings >= threshold::kFewestSteps;
  const double ms_per_nano = ratio(times.front().after_backward_ms, own);
  std::vector<double> undated;
  std::vector<std::pair<double, std::size_t>> totals;
  for (const CollectiveTime& rank : times) {
    undated.push_back(std::max(rank.total_ms - (are_dated ? rank.after_backward_ms : 0), 0.0));
    totals.emplace_back(rank.total_ms, totals.size());
  }
  if (!are_dated) result.blame = Blame(times.size());
  const double least = *std::min_element(undated.begin(), undated.end());
  const double usual = median(undated);
  double dated_blame = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    dated_blame += result.blame.kept_waiting[i] *= ms_per_nano;
    if (undated[i] - least < (usual - least) / 4)
      result.blame.kept_waiting[i] += usual - undated[i];
  }
  if (dated_blame < usual - least) result.blame.meetings = 0;
  result.transfer_ms = least + (are_dated ? shortest * ms_per_nano : 0);
  result.typical = median(totals).second;
  result.waiting_ms = times[result.typical].total_ms - result.transfer_ms;
  return result;
}

// Where collectives return at once, the others' wait cannot be seen on the host. But ranks move in
// step, so what one alone loses on the host, all of them lose.
void compare_own_causes(const std::vector<Diagnosis>& ranks, Comparison& result) {
  std::vector<std::pair<double, std::size_t>> losses;
  losses.reserve(ranks.size());
  for (const Diagnosis& rank : ranks)
    losses.emplace_back(own_cause(rank, {}).second, losses.size());
  const std::size_t least = std::min_element(losses.begin(), losses.end())->second;
  const double step_ms = ranks[least].steps.value_or(model::StepSummary{}).mean_ms;
  Comparison found{Blame(ranks.size()), result.transfer_ms, least};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const double excess_ms = own_cause(ranks[i], ranks[least]).second;
    const bool in_step = std::abs(ranks[i].steps.value_or(model::StepSummary{}).mean_ms - step_ms) <
                         threshold::kProblem * step_ms;
    if (!in_step || excess_ms < threshold::kProblem * step_ms ||
        excess_ms < threshold::kMostly * losses[i].first)
      continue;
    found.blame.kept_waiting[i] = excess_ms;
    found.waiting_ms = std::max(found.waiting_ms, excess_ms);
  }
  if (found.waiting_ms > 2 * result.waiting_ms) result = std::move(found);
}

model::Finding communication_finding(const CollectiveTime& time, double cost_ms, bool are_dated,
                                     bool crosses_a_link) {
  model::Finding finding{"communication-bound", "Collectives are not hidden behind compute",
                         cost_ms, time.where};
  finding.evidence.emplace_back(
      are_dated ? "this is the transfer itself, without the wait for other ranks"
                : "every rank spends at least this long in them, which includes any wait that "
                  "moves from rank to rank");
  static const Pattern sends_objects(R"(\w+_object(_list)?\()");
  if (time.where && sends_objects.found_in(time.where->text)) {
    finding.fixes.push_back(
        {"This pickles Python objects: send tensors, or do it once per epoch.", false, cost_ms});
    return finding;
  }
  if (time.reductions_per_step > 1.5) {
    finding.title = "Gradients are all-reduced on every accumulation step";
    finding.evidence.push_back(fmt::format("there are {} all-reduces for each update",
                                           format_number(time.reductions_per_step)));
    finding.fixes.push_back({"Run all but the last batch of each update under model.no_sync().",
                             true, cost_ms * (1 - 1 / time.reductions_per_step)});
  }
  finding.fixes.push_back(
      {crosses_a_link
           ? "Check the link: --interface names the fast one, and --nccl-debug shows what NCCL "
             "chose."
           : "Leave cores free: between ranks on one machine's CPUs, the transfer is CPU work.",
       false, cost_ms});
  finding.fixes.push_back(
      {"Communicate less often: a larger batch, or gradient accumulation under no_sync().", true,
       cost_ms});
  return finding;
}

// Ranks never arrive quite together, so some of a wait always remains.
model::Speedup speedup_from_saving(double saved_ms, double step_ms) {
  const auto with_share = [&](double share) {
    return step_ms / std::max(step_ms - share * saved_ms, step_ms / 100);
  };
  return {with_share(0.93), with_share(0.7), with_share(1.05)};
}

// A late rank's own fix helps only until another rank is the slowest.
void forecast_meetings(model::Finding& finding, double step_ms) {
  for (model::Fix& fix : finding.fixes) {
    const model::Speedup most = speedup_from_saving(fix.saves_at_most_ms.value_or(0), step_ms);
    const bool removes_it = finding.cause == "straggler" ? finding.where || finding.ranks.size() > 1
                                                         : contains(fix.summary, "model.no_sync");
    if (fix.forecast ? fix.forecast->expected > most.expected
                     : removes_it && &fix == finding.fixes.data())
      fix.forecast = most;
  }
}

// Noise alone keeps ranks waiting a little, so a wait with no cause to show must be larger.
bool is_worth_naming(const model::Finding& straggler, double step_ms) {
  const bool has_cause = straggler.where && straggler.ranks.size() == 1;
  return straggler.cost_ms >=
         (has_cause ? threshold::kProblem : threshold::kUnexplainedStraggling) * step_ms;
}

}  // namespace

std::optional<int> compare_ranks(const Times& times, std::vector<Diagnosis>& ranks) {
  const int world_size = times.front().world_size;
  if (world_size == 1) return std::nullopt;
  Comparison result = compare_waits(times);
  compare_own_causes(ranks, result);
  Diagnosis& speaker = ranks[result.typical];
  const double step_ms = speaker.steps.value_or(model::StepSummary{}).mean_ms;
  if (speaker.findings.empty() && speaker.verdict == model::Verdict::Unknown &&
      result.waiting_ms == 0)
    return std::nullopt;

  std::vector<model::Finding> found;
  if (model::Finding late = straggler_finding(result.blame, ranks, speaker, result.waiting_ms);
      is_worth_naming(late, step_ms)) {
    found.push_back(std::move(late));
    speaker.outlook.workers.reset();  // A waiting rank's curve would contradict the late one's fix.
  }
  if (std::ssize(ranks) >= world_size) {
    const bool crosses_a_link = std::any_of(ranks.begin(), ranks.end(), [&](const Diagnosis& rank) {
      return rank.host_name != speaker.host_name || rank.exposed_ms;
    });
    found.push_back(communication_finding(times[result.typical], result.transfer_ms,
                                          result.blame.meetings > 0, crosses_a_link));
    for (const Diagnosis& rank : ranks) found.back().ranks.push_back(rank.rank);
  } else if (result.transfer_ms >= threshold::kProblem * step_ms) {
    for (Diagnosis& rank : ranks) {
      if (rank.verdict != model::Verdict::Healthy) continue;
      rank.verdict = model::Verdict::Unknown;
      rank.reason = fmt::format(
          "{} of the step goes on collectives, perhaps waiting for a rank that has no recording "
          "here",
          format_percent(result.transfer_ms / step_ms));
      rank.findings.erase(rank.findings.begin());
    }
  }
  rules::grade(found, step_ms);
  for (model::Finding& finding : found) forecast_meetings(finding, step_ms);
  const bool any_problem = !found.empty() && found.front().is_problem();
  if (any_problem)
    std::erase_if(speaker.findings,
                  [](const model::Finding& each) { return each.cause == "model-bound"; });
  speaker.findings.insert(speaker.findings.end(), found.begin(), found.end());
  model::sort_findings(speaker.findings);
  return any_problem ? std::optional(speaker.rank) : std::nullopt;
}

}  // namespace stoker::diagnose
