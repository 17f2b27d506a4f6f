#include "diagnose/ranks.h"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace stoker::diagnose {
namespace {

using model::Diagnosis;
using model::Finding;

constexpr std::size_t kMostWarnings = 8;

bool holds(const std::vector<std::string>& texts, const std::string& text) {
  return std::find(texts.begin(), texts.end(), text) != texts.end();
}

const Finding* worst_problem(const Diagnosis& rank) {
  return !rank.findings.empty() && rank.findings.front().is_problem() ? &rank.findings.front()
                                                                      : nullptr;
}

bool are_alike(const Finding& a, const Finding& b) {
  const auto frame = [](const Finding& f) { return f.where ? f.where->frame : model::Frame{}; };
  return a.cause == b.cause && a.severity == b.severity && frame(a) == frame(b);
}

model::RankSummary summarise_rank(const Diagnosis& rank) {
  return {.rank = rank.rank,
          .host = rank.host_name,
          .step_ms = rank.steps ? std::optional(rank.steps->mean_ms) : std::nullopt,
          .ledger_ms = rank.ledger_ms,
          .exposed_ms = rank.exposed_ms,
          .cause = worst_problem(rank) == nullptr ? "" : worst_problem(rank)->cause};
}

// A finding that already names the ranks at fault keeps them.
void add_findings(const Diagnosis& rank, Diagnosis& job) {
  for (const Finding& finding : rank.findings) {
    auto same = std::find_if(job.findings.begin(), job.findings.end(),
                             [&](const Finding& each) { return are_alike(each, finding); });
    if (same == job.findings.end()) {
      if (rank.rank != job.rank && !finding.is_problem()) continue;
      same = job.findings.insert(same, finding);
    }
    if (finding.ranks.empty())
      same->ranks.insert(std::upper_bound(same->ranks.begin(), same->ranks.end(), rank.rank),
                         rank.rank);
  }
}

// A straggler's own cause is part of that finding, and its time is not charged again.
void drop_stragglers_own_causes(std::vector<Finding>& findings, int rank_count) {
  const auto straggler = std::find_if(findings.begin(), findings.end(), [](const Finding& each) {
    return each.cause == "straggler" && each.is_problem();
  });
  if (straggler == findings.end() || std::ssize(straggler->ranks) == rank_count) return;
  std::erase_if(findings, [late = straggler->ranks](const Finding& each) {
    return each.cause != "straggler" && each.cost_ms &&
           std::includes(late.begin(), late.end(), each.ranks.begin(), each.ranks.end());
  });
}

std::vector<model::GpuSummary> gpus_of(const std::vector<Diagnosis>& ranks) {
  std::map<std::pair<std::string, int>, model::GpuSummary> by_place;
  for (const Diagnosis& rank : ranks) {
    for (const model::GpuSummary& gpu : rank.gpus) {
      std::vector<int>& users =
          by_place.try_emplace({rank.host_name, gpu.gpu.index}, gpu).first->second.ranks;
      users.insert(std::upper_bound(users.begin(), users.end(), rank.rank), rank.rank);
    }
  }
  std::vector<model::GpuSummary> gpus;
  gpus.reserve(by_place.size());
  for (auto& [place, gpu] : by_place) gpus.push_back(std::move(gpu));
  return gpus;
}

}  // namespace

Diagnosis combine_ranks(std::vector<Diagnosis> ranks, std::optional<int> speaker) {
  const auto claim = [&](const Diagnosis& rank) {
    const Finding* worst = worst_problem(rank);
    return std::tuple(rank.rank == speaker, worst != nullptr,
                      worst == nullptr ? 0 : worst->cost_ms.value_or(0), rank.steps.has_value(),
                      rank.verdict == model::Verdict::Unknown, -rank.rank);
  };
  std::stable_sort(ranks.begin(), ranks.end(),
                   [&](const Diagnosis& a, const Diagnosis& b) { return claim(a) > claim(b); });
  Diagnosis job = ranks.front();
  job.rank_count = static_cast<int>(ranks.size());
  job.findings.clear();
  for (const Diagnosis& rank : ranks) add_findings(rank, job);
  drop_stragglers_own_causes(job.findings, job.rank_count);
  model::sort_findings(job.findings);
  if (worst_problem(job) != nullptr) job.verdict = std::min(job.verdict, model::Verdict::Slow);
  if (job.verdict == model::Verdict::Slow) {
    job.reason.clear();
    std::erase_if(job.findings, [](const Finding& each) { return each.cause == "model-bound"; });
  }
  job.gpus = gpus_of(ranks);
  if (ranks.size() == 1) return job;

  std::stable_sort(ranks.begin(), ranks.end(),
                   [](const auto& a, const auto& b) { return a.rank < b.rank; });
  job.devices.clear();
  job.charts.tracks.clear();
  for (Diagnosis& rank : ranks) {
    job.ranks.push_back(summarise_rank(rank));
    job.devices.insert(job.devices.end(), rank.devices.begin(), rank.devices.end());
    std::move(rank.charts.tracks.begin(), rank.charts.tracks.end(),
              std::back_inserter(job.charts.tracks));
    std::erase_if(job.fine, [&](const std::string& what) { return !holds(rank.fine, what); });
    for (const std::string& warning : rank.warnings) {
      if (job.warnings.size() < kMostWarnings && !holds(job.warnings, warning))
        job.warnings.push_back(warning);
    }
  }
  return job;
}

}  // namespace stoker::diagnose
