#include "diagnose/distributed/straggler.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

// A rank with this share of the blame is named.
constexpr double kShareOfBlame = 0.25;

// The line of this role that `late` spends most on beyond what `waiting` does, if over `least_ms`.
std::pair<const model::LineCost*, double> slowest_line(const model::Diagnosis& late,
                                                       const model::Diagnosis& waiting,
                                                       std::string_view role, double least_ms) {
  std::pair<const model::LineCost*, double> slowest = {nullptr, least_ms};
  for (const model::LineCost& line : late.charts.lines) {
    double excess = line.role == role && line.work != "communication" ? line.ms : 0;
    for (const model::LineCost& other : waiting.charts.lines) {
      if (other.role == line.role && other.where.frame == line.where.frame) excess -= other.ms;
    }
    if (excess > slowest.second) slowest = {&line, excess};
  }
  return slowest;
}

// A delay in the model's own code is no finding on one rank. It is the line that only it is slow
// on.
bool add_slow_line(const model::Diagnosis& late, const model::Diagnosis& waiting,
                   model::Finding& finding) {
  const auto [slowest, most] =
      slowest_line(late, waiting, "trainer", threshold::kMostly * finding.cost_ms.value_or(0));
  if (slowest == nullptr) return false;
  finding.where = slowest->where;
  finding.evidence.push_back(fmt::format("rank {} spends {} more on this line than rank {}, in {}",
                                         late.rank, format_ms(most), waiting.rank, slowest->work));
  finding.fixes.push_back(
      {"Make this line as quick on that rank as on the others, or share its work out.", false,
       finding.cost_ms});
  return true;
}

void add_own_cause(const model::Diagnosis& late, const model::Diagnosis& waiting,
                   model::Finding& finding) {
  const auto [own, excess_ms] = own_cause(late, waiting);
  if (own != nullptr && excess_ms > threshold::kMostly * finding.cost_ms.value_or(0)) {
    finding.where = own->where;
    // The other ranks have as many workers, so it is this rank's items that differ.
    for (const char* role : {"trainer", "workers"}) {
      const model::LineCost* line =
          slowest_line(late, waiting, role, threshold::kMostly * excess_ms).first;
      if (own->cause == "too-few-workers" && line != nullptr) finding.where = line->where;
    }
    finding.evidence.push_back(
        fmt::format("rank {}'s own cause is {}, at {} per step more than on rank {}", late.rank,
                    own->cause, format_ms(excess_ms), waiting.rank));
    if (!own->evidence.empty()) finding.evidence.push_back(own->evidence.front());
    finding.fixes = own->fixes;
    for (model::Fix& fix : finding.fixes) fix.saves_at_most_ms = finding.cost_ms;
  } else if (!add_slow_line(late, waiting, finding)) {
    finding.fixes.push_back({fmt::format("Compare rank {} with the others: its share of the data, "
                                         "its GPU's clocks, and the load on its CPUs.",
                                         late.rank),
                             false, finding.cost_ms});
  }
}

}  // namespace

void Blame::add_meeting(const std::vector<Nanos>& lengths) {
  const auto shortest = std::min_element(lengths.begin(), lengths.end());
  ++meetings;
  ++times_last[shortest - lengths.begin()];
  kept_waiting[shortest - lengths.begin()] += median(lengths) - *shortest;
}

std::pair<const model::Finding*, double> own_cause(const model::Diagnosis& late,
                                                   const model::Diagnosis& waiting) {
  std::pair<const model::Finding*, double> worst;
  for (const model::Finding& own : late.findings) {
    if (own.cause == "communication-bound" || own.cause == "model-bound") continue;
    double excess = own.cost_ms.value_or(0);
    for (const model::Finding& other : waiting.findings) {
      if (other.cause == own.cause) excess -= other.cost_ms.value_or(0);
    }
    if (excess > worst.second) worst = {&own, excess};
  }
  return worst;
}

model::Finding straggler_finding(const Blame& blame, const std::vector<model::Diagnosis>& ranks,
                                 const model::Diagnosis& waiting, double cost_ms) {
  const std::vector<double>& caused = blame.kept_waiting;
  const double all = std::accumulate(caused.begin(), caused.end(), 0.0);
  const std::size_t worst = std::max_element(caused.begin(), caused.end()) - caused.begin();
  const bool is_one_rank = caused[worst] > threshold::kAlwaysTheSameRank * all;
  model::Finding finding{
      "straggler",
      is_one_rank ? "The other ranks wait for a straggler" : "Ranks wait for one another in turn",
      cost_ms};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const double least = std::min(kShareOfBlame * all, caused[worst] / 2);
    if (i != worst && (is_one_rank || caused[i] < least)) continue;
    finding.ranks.push_back(ranks[i].rank);
    if (blame.meetings == 0 || finding.evidence.size() == 3) continue;
    finding.evidence.push_back(
        fmt::format("rank {} came last to {} of {}, and caused {} of the waiting", ranks[i].rank,
                    blame.times_last[i], count_of(blame.meetings, "collective"),
                    format_percent(ratio(caused[i], all))));
  }
  if (is_one_rank || blame.meetings == 0) {
    if (!is_one_rank) finding.title = "The other ranks wait for stragglers";
    add_own_cause(ranks[worst], waiting, finding);
    return finding;
  }
  finding.evidence.emplace_back("it is not always the same rank");
  const auto own = std::find_if(ranks[worst].findings.begin(), ranks[worst].findings.end(),
                                [](const model::Finding& each) { return each.is_problem(); });
  if (own != ranks[worst].findings.end()) finding.where = own->where;
  finding.fixes.push_back(
      {"Even out the work in each step: batch samples of like length, and collect garbage and log "
       "at the same steps on every rank.",
       true, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose
