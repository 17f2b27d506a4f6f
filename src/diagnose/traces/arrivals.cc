#include "diagnose/traces/arrivals.h"

#include <fmt/core.h>

#include <numeric>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

model::Finding* communication_of(model::Diagnosis& rank) {
  const auto found = std::find_if(rank.findings.begin(), rank.findings.end(), [](const auto& each) {
    return each.cause == "communication-bound";
  });
  return found == rank.findings.end() ? nullptr : &*found;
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
  Arrivals arrivals{Blame(ranks.size()), zeros, zeros, zeros};
  for (std::size_t k = 0; k < first.size(); ++k) {
    std::vector<Nanos> lengths;
    lengths.reserve(ranks.size());
    for (const TracedRank& rank : ranks) lengths.push_back(rank.collectives[k].length);
    const Nanos shortest = *std::min_element(lengths.begin(), lengths.end());
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      arrivals.in_collectives[i] += lengths[i];
      (k == 0 ? arrivals.waited_at_start : arrivals.waited)[i] += lengths[i] - shortest;
    }
    if (k > 0) arrivals.blame.add_meeting(lengths);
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
  if (cost_ms > 0) waiting.findings.push_back(straggler_finding(arrivals.blame, ranks, waiting, cost_ms));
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
