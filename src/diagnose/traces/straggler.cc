#include "diagnose/traces/straggler.h"

#include <fmt/core.h>

#include <numeric>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

// A rank with this share of the blame is named.
constexpr double kShareOfBlame = 0.25;

model::Finding* communication_of(model::Diagnosis& rank) {
  const auto found = std::find_if(rank.findings.begin(), rank.findings.end(), [](const auto& each) {
    return each.cause == "communication-bound";
  });
  return found == rank.findings.end() ? nullptr : &*found;
}

// What the late rank spends more on than the one that waits for it.
void add_own_cause(const model::Diagnosis& late, const model::Diagnosis& waiting,
                   model::Finding& finding) {
  const model::Finding* worst = nullptr;
  double worst_excess = threshold::kMostly * finding.cost_ms.value_or(0);
  for (const model::Finding& own : late.findings) {
    if (own.cause == "communication-bound" || own.cause == "model-bound") continue;
    double excess = own.cost_ms.value_or(0);
    for (const model::Finding& other : waiting.findings) {
      if (other.cause == own.cause) excess -= other.cost_ms.value_or(0);
    }
    if (excess <= worst_excess) continue;
    worst = &own;
    worst_excess = excess;
  }
  if (worst == nullptr) {
    finding.fixes.push_back(
        {fmt::format(
             "Compare rank {} with the others: its share of the data, its GPU's clocks, and "
             "the load on its CPUs.",
             late.rank),
         false, finding.cost_ms});
    return;
  }
  finding.where = worst->where;
  finding.evidence.push_back(
      fmt::format("rank {}'s own cause is {}, at {} per step more than on rank {}", late.rank,
                  worst->cause, format_ms(worst_excess), waiting.rank));
  for (const model::Fix& fix : worst->fixes)
    finding.fixes.push_back({fix.summary, fix.changes_results, finding.cost_ms});
}

model::Finding straggler_finding(const Arrivals& arrivals,
                                 const std::vector<model::Diagnosis>& ranks,
                                 const model::Diagnosis& waiting, double cost_ms) {
  const std::vector<Nanos>& blame = arrivals.kept_waiting;
  const double all_blame = std::accumulate(blame.begin(), blame.end(), 0.0);
  const std::size_t worst = std::max_element(blame.begin(), blame.end()) - blame.begin();
  const bool is_one_rank = blame[worst] > threshold::kAlwaysTheSameRank * all_blame;
  model::Finding finding{
      "straggler",
      is_one_rank ? "The other ranks wait for a straggler" : "Ranks wait for one another in turn",
      cost_ms};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (i != worst && (is_one_rank || blame[i] < kShareOfBlame * all_blame)) continue;
    finding.ranks.push_back(ranks[i].rank);
    finding.evidence.push_back(
        fmt::format("rank {} came last to {} of {}, and caused {} of the waiting", ranks[i].rank,
                    arrivals.times_last[i], count_of(arrivals.collectives, "collective"),
                    format_percent(ratio(blame[i], all_blame))));
  }
  if (is_one_rank) {
    add_own_cause(ranks[worst], waiting, finding);
  } else {
    finding.fixes.push_back(
        {"Even out the work in each step: batch samples of like length, and collect garbage and "
         "log at the same steps on every rank.",
         true, cost_ms});
  }
  return finding;
}

}  // namespace

std::optional<Arrivals> compare_arrivals(const std::vector<TracedRank>& ranks) {
  const std::vector<TracedCollective>& first = ranks.front().collectives;
  const auto same_name = [](const auto& a, const auto& b) { return a.name_hash == b.name_hash; };
  for (const TracedRank& rank : ranks) {
    if (!std::equal(first.begin(), first.end(), rank.collectives.begin(), rank.collectives.end(),
                    same_name))
      return std::nullopt;
  }
  if (ranks.size() < 2 || first.size() < 2) return std::nullopt;
  const std::vector<Nanos> zeros(ranks.size());
  Arrivals arrivals{static_cast<int>(first.size()) - 1,
                    std::vector<int>(ranks.size()),
                    zeros,
                    zeros,
                    zeros,
                    zeros};
  for (std::size_t k = 0; k < first.size(); ++k) {
    std::vector<Nanos> lengths;
    lengths.reserve(ranks.size());
    for (const TracedRank& rank : ranks) lengths.push_back(rank.collectives[k].length);
    const std::size_t last = std::min_element(lengths.begin(), lengths.end()) - lengths.begin();
    const Nanos shortest = lengths[last];
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      arrivals.in_collectives[i] += lengths[i];
      (k == 0 ? arrivals.waited_at_start : arrivals.waited)[i] += lengths[i] - shortest;
    }
    if (k == 0) continue;
    ++arrivals.times_last[last];
    arrivals.kept_waiting[last] += median(std::move(lengths)) - shortest;
  }
  return arrivals;
}

std::optional<int> separate_waiting(const Arrivals& arrivals,
                                    std::vector<model::Diagnosis>& ranks) {
  std::vector<std::pair<double, std::size_t>> waits;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    model::Finding* communication = communication_of(ranks[i]);
    const double cost_ms = communication == nullptr ? 0 : communication->cost_ms.value_or(0);
    // What compute hides of a collective may have been waiting or transfer, so both get a share.
    const auto part_ms = [&](Nanos time) {
      return cost_ms * ratio(time, arrivals.in_collectives[i]);
    };
    const int steps = ranks[i].steps ? ranks[i].steps->steady_count : 1;
    // Over several steps, the first one's wait is taken to be like the others'.
    const double waiting_ms = std::min(part_ms(arrivals.waited[i]) * steps / std::max(steps - 1, 1),
                                       part_ms(arrivals.waited[i] + arrivals.waited_at_start[i]));
    waits.emplace_back(waiting_ms, i);
    if (communication == nullptr) continue;
    communication->cost_ms = cost_ms - part_ms(arrivals.waited[i] + arrivals.waited_at_start[i]);
    communication->evidence.back() =
        "this is the transfer itself, without the wait for other ranks";
    for (model::Fix& fix : communication->fixes) fix.saves_at_most_ms = communication->cost_ms;
  }
  const auto [cost_ms, typical] = median(waits);
  model::Diagnosis& waiting = ranks[typical];
  if (cost_ms > 0) waiting.findings.push_back(straggler_finding(arrivals, ranks, waiting, cost_ms));
  for (model::Diagnosis& rank : ranks) {
    if (!rank.steps || (rank.verdict != model::Verdict::Slow && &rank != &waiting)) continue;
    rules::grade(rank.findings, rank.steps->mean_ms);
    if (rank.verdict != model::Verdict::Slow ||
        (!rank.findings.empty() && rank.findings.front().severity == model::Severity::Problem))
      continue;
    rank.verdict = model::Verdict::Unknown;
    rank.reason =
        "time is lost in collectives, but neither waiting nor transfer alone is a problem";
  }
  const bool is_problem = waiting.steps && cost_ms >= threshold::kProblem * waiting.steps->mean_ms;
  return is_problem ? std::optional(waiting.rank) : std::nullopt;
}

}  // namespace stoker::diagnose
