#include "diagnose/traces/traced_job.h"

#include <fmt/core.h>

#include <set>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/ranks.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"
#include "diagnose/traces/arrivals.h"

namespace stoker::diagnose {
namespace {

bool needs_a_trace(const model::Finding& finding) {
  static const std::set<std::string> causes = {"op-on-cpu",    "slow-transfer",       "device-sync",
                                               "launch-bound", "communication-bound", "straggler"};
  return causes.contains(finding.cause);
}

// Traces that name no rank, or the same one, are numbered in the order given.
bool number_ranks(std::vector<TracedRank>& ranks) {
  std::set<int> named;
  for (const TracedRank& rank : ranks) {
    if (rank.rank) named.insert(*rank.rank);
  }
  const bool distinct = named.size() == ranks.size();
  if (distinct) {
    std::sort(ranks.begin(), ranks.end(),
              [](const auto& a, const auto& b) { return a.rank < b.rank; });
  }
  for (std::size_t i = 0; i < ranks.size() && !distinct && ranks.size() > 1; ++i) {
    model::Diagnosis& diagnosis = ranks[i].diagnosis;
    diagnosis.rank = static_cast<int>(i);
    for (model::DeviceUse& device : diagnosis.devices) device.rank = diagnosis.rank;
    for (model::Track& track : diagnosis.charts.tracks) track.process = diagnosis.trace->path;
  }
  return distinct;
}

}  // namespace

model::Diagnosis combine_traces(std::vector<TracedRank> ranks) {
  const bool are_ranks = number_ranks(ranks);
  const std::optional<Arrivals> arrivals = are_ranks ? compare_arrivals(ranks) : std::nullopt;
  const int world_size = ranks.front().world_size.value_or(0);
  const int count = static_cast<int>(ranks.size());
  std::vector<model::Diagnosis> each;
  each.reserve(ranks.size());
  for (TracedRank& rank : ranks) each.push_back(std::move(rank.diagnosis));
  const std::optional<int> speaker = arrivals ? separate_waiting(*arrivals, each) : std::nullopt;

  model::Diagnosis job = combine_ranks(std::move(each), speaker);
  for (int i = 0; arrivals && i < count; ++i)
    job.ranks[i].last_at_collectives = arrivals->blame.times_last[i];
  if (arrivals && job.steps) {
    const double skew_ms = to_ms(median(arrivals->waited_at_start));
    if (skew_ms > threshold::kWorthANote * job.steps->mean_ms * job.steps->steady_count) {
      job.warnings.push_back(
          fmt::format("a wait of about {} in the first collective is not charged, since profilers "
                      "do not start together",
                      format_ms(skew_ms)));
    }
  }
  if (count > 1 && !are_ranks) {
    job.warnings.emplace_back(
        "the traces do not name distinct ranks, so they are numbered in the order given");
  } else if (count < world_size) {
    job.not_measured.push_back(
        {"other ranks", fmt::format("the job has {}, and there is a trace for {}",
                                    count_of(world_size, "rank"), count)});
  }
  if (count > 1 && !arrivals)
    job.not_measured.push_back({"stragglers", "the traces do not hold the same collectives"});
  return job;
}

void add_trace(model::Diagnosis traced, model::Diagnosis& live) {
  live.devices = std::move(traced.devices);
  live.trace = std::move(traced.trace);
  if (!live.devices.empty())
    std::erase_if(live.not_measured,
                  [](const auto& missing) { return missing.what == "gpu kernels"; });
  if (!live.steps || live.verdict == model::Verdict::Failed) return;
  // On the CPU the profiler shows nothing that the live ledger has not already charged for.
  for (model::Finding& finding : traced.findings) {
    if (!needs_a_trace(finding) || (live.devices.empty() && live.verdict == model::Verdict::Slow))
      continue;
    const auto same =
        std::find_if(live.findings.begin(), live.findings.end(),
                     [&](const model::Finding& each) { return each.cause == finding.cause; });
    if (same != live.findings.end()) {
      if (!finding.where) finding.where = same->where;
      live.findings.erase(same);
    }
    live.findings.push_back(std::move(finding));
  }
  const auto is_note_on_model = [](const model::Finding& each) {
    return each.cause == "model-bound";
  };
  std::vector<model::Finding> graded = live.findings;
  std::erase_if(graded, is_note_on_model);
  rules::grade(graded, live.steps->mean_ms);
  if (!graded.empty() && graded.front().severity == model::Severity::Problem) {
    live.verdict = model::Verdict::Slow;
    live.reason.clear();
  } else if (!live.findings.empty() && is_note_on_model(live.findings.front())) {
    graded.insert(graded.begin(), live.findings.front());
  }
  live.findings = std::move(graded);
}

}  // namespace stoker::diagnose
