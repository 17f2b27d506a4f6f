#include "diagnose/ranks.h"

#include "diagnose/judge.h"
#include "diagnose/resolver.h"
#include "forecast/forecasts.h"
#include "forecast/other_ranks.h"

namespace stoker::diagnose {
namespace {

using namespace model;
using rules::Rank;

const Finding* worst_problem(const Diagnosis& rank) {
  return !rank.findings.empty() && rank.findings.front().is_problem() ? &rank.findings.front()
                                                                      : nullptr;
}

// Adds what the ranks lose in collectives to a typical one. Returns that rank if it is a problem.
std::optional<int> compare(std::span<Rank> ranks) {
  const ledger::CollectiveTime& first = ranks.front().collectives;
  if (first.world_size == 1 && !first.is_exact) return std::nullopt;
  const ledger::RankWaits waits = rules::waits_among(ranks);
  Diagnosis& typical = ranks[waits.typical].diagnosis;
  const double step_ms = ranks[waits.typical].step_ms();
  if (!typical.model_bound) return std::nullopt;
  std::vector<Finding> found;
  if (auto late = rules::straggler(ranks, waits)) {
    found.push_back(std::move(*late));
    typical.forecasts.workers
        .reset();  // A waiting rank's curve would contradict the late one's fix.
  }
  const bool sees_all = std::ssize(ranks) >= first.world_size || first.is_exact;
  if (sees_all) found.push_back(rules::communication_bound(ranks, waits));
  const double share =
      (sees_all ? ranks[waits.typical].collectives.total_ms : waits.transfer_ms) / step_ms;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    Diagnosis& rank = ranks[i].diagnosis;
    if (first.is_exact && waits.meetings > 0) ranks[i].last_at_collectives = waits.times_last[i];
    if (share >= threshold::kProblem && !sees_all)
      rank.doubts.emplace_back(Notice::WaitsForUnseenRank, Share{share});
    if (share >= threshold::kProblem && first.is_exact)
      rank.doubts.emplace_back(Notice::LostInCollectives);
  }
  if (waits.first_wait_ms > threshold::kWorthANote * step_ms * first.steps)
    typical.warnings.emplace_back(Notice::FirstCollective, Ms{waits.first_wait_ms});
  grade(found, step_ms);
  if (!first.is_exact) forecast::forecast_waits_for_ranks(found, step_ms);
  typical.findings.insert(typical.findings.end(), found.begin(), found.end());
  cost_to_whole_run(typical);
  if (found.empty() || !found.front().is_problem()) return std::nullopt;
  typical.forecasts.all_fixes = forecast::ceiling_of_all_fixes(typical.findings, step_ms);
  return typical.rank;
}

void add_findings(const Diagnosis& rank, Diagnosis& job) {
  const auto identity = [](const Finding& each) {
    return std::tuple(each.cause, each.impact, each.where ? each.where->frame : Frame{});
  };
  for (const Finding& finding : rank.findings) {
    auto same = std::ranges::find(job.findings, identity(finding), identity);
    if (same == job.findings.end()) {
      if (rank.rank != job.rank && !finding.is_problem()) continue;
      same = job.findings.insert(same, finding);
    }
    // A finding that already names the ranks at fault keeps them.
    for (const int each : finding.ranks.empty() ? std::vector{rank.rank} : finding.ranks) {
      const auto place = std::ranges::lower_bound(same->ranks, each);
      if (place == same->ranks.end() || *place != each) same->ranks.insert(place, each);
    }
  }
}

// A straggler's own cause is part of that finding, and its time is not charged again.
void drop_stragglers_own_causes(Diagnosis& job) {
  const auto straggler = std::ranges::find(job.findings, Cause::Straggler, &Finding::cause);
  if (straggler == job.findings.end() || !straggler->is_problem() ||
      std::ssize(straggler->ranks) == job.rank_count)
    return;
  std::erase_if(job.findings, [late = straggler->ranks](const Finding& each) {
    return each.cause != Cause::Straggler && each.cost_ms &&
           std::ranges::includes(late, each.ranks);
  });
}

std::vector<GpuSummary> gpus_of(const std::vector<Rank>& ranks) {
  std::map<std::pair<std::string, int>, GpuSummary> by_place;
  for (const Rank& rank : ranks) {
    for (const GpuSummary& gpu : rank.diagnosis.gpus)
      by_place.try_emplace({rank.diagnosis.host_name, gpu.gpu.index}, gpu)
          .first->second.ranks.push_back(rank.diagnosis.rank);
  }
  std::vector<GpuSummary> gpus;
  gpus.reserve(by_place.size());
  for (auto& [place, gpu] : by_place) gpus.push_back(std::move(gpu));
  return gpus;
}

// Ranks end together, so their rows are aligned at the last step.
std::vector<RankRow> heat_map_of(const std::vector<Rank>& ranks) {
  constexpr std::size_t kColumns = 80;
  std::size_t steps = ranks.front().collectives.own_ms.size();
  for (const Rank& rank : ranks) steps = std::min(steps, rank.collectives.own_ms.size());
  const std::size_t together = (steps + kColumns - 1) / kColumns;
  std::vector<RankRow> rows;
  for (std::size_t i = 0; steps > 0 && i < ranks.size(); ++i) {
    RankRow& row = rows.emplace_back(RankRow{ranks[i].diagnosis.rank, static_cast<int>(together),
                                             std::vector<double>(steps / together)});
    const auto first = ranks[i].collectives.own_ms.end() - row.ms.size() * together;
    for (std::size_t step = 0; step < row.ms.size() * together; ++step)
      row.ms[step / together] += first[step] / together;
  }
  return rows;
}

// Ranks that split a model between them share their samples, which count once.
void add_up_rates(const std::vector<Rank>& ranks, Diagnosis& job) {
  const Rank& first = ranks.front();
  const int world_size = first.collectives.world_size;
  std::set<std::string> orders;
  for (const Rank& rank : ranks) {
    if (!rank.orders.empty()) orders.insert(rank.orders.front().checksums);
  }
  const bool splits_model = first.parallel.splits_tensors || first.parallel.is_pipeline;
  job.data_shares = std::max<int>(splits_model ? orders.size() : world_size, 1);
  if (!job.steps) return;
  for (std::optional<double>* rate : {&job.steps->samples_per_s, &job.steps->tokens_per_s}) {
    if (*rate) **rate *= job.data_shares;
  }
}

void add_rank(Rank& rank, Diagnosis& job) {
  Diagnosis& own = rank.diagnosis;
  const Finding* worst = worst_problem(own);
  job.ranks.push_back(
      {own.rank, own.host_name, own.steps ? std::optional(rank.step_ms()) : std::nullopt,
       own.ledger_ms, own.exposed_ms, worst == nullptr ? std::nullopt : std::optional(worst->cause),
       rank.last_at_collectives});
  job.devices.insert(job.devices.end(), own.devices.begin(), own.devices.end());
  std::ranges::move(own.charts.tracks, std::back_inserter(job.charts.tracks));
  std::erase_if(job.fine, [&](Checked what) { return std::ranges::count(own.fine, what) == 0; });
  for (const Observation<Notice>& warning : own.warnings) {
    if (std::ranges::count(job.warnings, warning.kind, &Observation<Notice>::kind) == 0)
      job.warnings.push_back(warning);
  }
}

}  // namespace

bool put_in_order(std::vector<Rank>& ranks) {
  const auto number_of = [](const Rank& rank) { return rank.diagnosis.rank; };
  std::set<int> named;
  for (const Rank& rank : ranks) named.insert(number_of(rank));
  if (named.size() == ranks.size()) {
    std::ranges::sort(ranks, {}, number_of);
    return true;
  }
  for (int i = 0; i < std::ssize(ranks); ++i) {
    Diagnosis& rank = ranks[i].diagnosis;
    rank.rank = i;
    for (DeviceUse& device : rank.devices) device.rank = i;
    for (Track& track : rank.charts.tracks) track.process = "rank " + std::to_string(i);
  }
  ranks.front().diagnosis.warnings.emplace_back(Notice::RanksNotDistinct);
  return false;
}

Diagnosis combine_ranks(std::vector<Rank> ranks, bool meet) {
  const std::optional<int> waiting = meet ? compare(ranks) : std::nullopt;
  for (Rank& rank : ranks) {
    if (!meet) compare({&rank, 1});
  }
  std::vector<const Diagnosis*> by_weight;
  by_weight.reserve(ranks.size());
  for (const Rank& rank : ranks) by_weight.push_back(&rank.diagnosis);
  std::ranges::stable_sort(by_weight, std::greater(), [&](const Diagnosis* rank) {
    const Finding* worst = worst_problem(*rank);
    const bool is_in_doubt =
        !rank->doubts.empty() ||
        std::ranges::count(rank->findings, Impact::Doubt, &Finding::impact) > 0;
    return std::tuple(rank->rank == waiting, worst == nullptr ? -1 : worst->cost_ms.value_or(0),
                      rank->steps.has_value(), is_in_doubt);
  });
  Diagnosis job = *by_weight.front();
  job.rank_count = static_cast<int>(ranks.size());
  job.findings.clear();
  for (const Diagnosis* rank : by_weight) add_findings(*rank, job);
  drop_stragglers_own_causes(job);
  for (const auto rule : {rules::unsharded_data, rules::stale_shuffle}) {
    if (auto fault = meet ? rule(ranks) : std::nullopt) job.findings.push_back(std::move(*fault));
  }
  cost_to_whole_run(job);
  add_up_rates(ranks, job);
  if (job.model_bound) job.model_bound->ranks.clear();
  for (std::size_t i = 0; job.model_bound && i < ranks.size(); ++i)
    job.model_bound->ranks.push_back(ranks[i].diagnosis.rank);
  job.gpus = gpus_of(ranks);
  if (const int size = ranks.front().collectives.world_size; job.rank_count < size)
    job.not_measured.emplace_back(Gap::OtherRanks, size, job.rank_count);
  if (ranks.size() == 1) return job;
  job.devices.clear();
  job.charts.tracks.clear();
  job.charts.heat_map = heat_map_of(ranks);
  for (Rank& rank : ranks) add_rank(rank, job);
  forecast::allow_for_other_ranks(job);
  return job;
}

}  // namespace stoker::diagnose
