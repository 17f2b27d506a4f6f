#include "charts/charts.h"
#include "diagnose/judge.h"
#include "diagnose/model_findings.h"
#include "diagnose/ranks.h"
#include "diagnose/resolver.h"
#include "timeline/traces/import.h"

namespace stoker::diagnose {
namespace {

using namespace model;

void list_what_a_trace_lacks(const Trace& trace, const timeline::Timeline& timeline,
                             Diagnosis& rank) {
  if (trace.devices.empty()) rank.not_measured.emplace_back(Gap::NoDeviceInTrace);
  if (trace.stacks.frames().empty())
    rank.not_measured.emplace_back(Gap::NoStacksInTrace, trace.from_pytorch);
  rank.not_measured.emplace_back(Gap::NoWorkersInTrace);
  for (const std::string& warning : trace.warnings)
    rank.warnings.emplace_back(Notice::Problem, warning);
  if (trace.detail_ends)
    rank.warnings.emplace_back(Notice::HugeTrace, Ms{to_ms(timeline.steady.window.length())});
  if (timeline.steps.ends.size() == 2) rank.warnings.emplace_back(Notice::OneStepInTrace);
  if (!trace.is_whole) rank.doubts.emplace_back(Notice::TraceIsCut);
  if (timeline.steps.ends.empty())
    rank.doubts.emplace_back(Notice::NoStepMarks, trace.from_pytorch);
  if (trace.devices.empty() && trace.machine_has_gpus)
    rank.doubts.emplace_back(Notice::NoGpuActivity);
}

bool needs_a_trace(Cause cause) {
  using enum Cause;
  return cause == OpOnCpu || cause == SlowTransfer || cause == DeviceSync || cause == LaunchBound ||
         cause == CommunicationBound || cause == Straggler;
}

}  // namespace

rules::Rank diagnose_trace(Trace trace, const Options& options,
                           std::optional<double> untraced_step_ms) {
  timeline::ImportedTrace imported = timeline::import_trace(trace);
  timeline::Timeline& timeline = imported.timeline;
  Diagnosis rank{.framework = timeline.setup.framework,
                 .rank = timeline.rank,
                 .devices = trace.devices,
                 .trace = timeline.trace};
  list_what_a_trace_lacks(trace, timeline, rank);
  if (timeline.steady.window.length() <= 0) return {std::move(rank)};
  if (untraced_step_ms) timeline.profiler_ms = std::max(timeline.step_ms - *untraced_step_ms, 0.0);

  const ledger::Facts facts(std::move(timeline));
  if (!facts.steps.ends.empty()) {
    summarise(facts, rank);
    rank.steps->count = imported.steps_seen;
    rank.steps->warmup_count = imported.warmup_steps;
  }
  summarise_model(facts, rank);
  if (rank.doubts.empty()) judge(facts, rank);
  add_detail(facts, {}, options, rank);
  if (options.wants_timeline)
    charts::add_device_tracks(trace, "rank " + std::to_string(rank.rank), rank.charts.tracks);
  return keep_for_comparing(facts, std::move(rank));
}

Diagnosis combine_traces(std::vector<rules::Rank> ranks) {
  const auto first_key = [](const rules::Rank& rank) {
    return rank.collectives.each.size() < 2 ? std::nullopt
                                            : std::optional(rank.collectives.each.front().first);
  };
  const bool meet = put_in_order(ranks) && std::ranges::all_of(ranks, [&](const rules::Rank& rank) {
                      return first_key(rank) && first_key(rank) == first_key(ranks.front());
                    });
  Diagnosis job = combine_ranks(std::move(ranks), meet);
  if (job.rank_count > 1 && !meet) job.not_measured.emplace_back(Gap::Stragglers);
  return job;
}

void add_trace(Diagnosis traced, Diagnosis& job) {
  job.devices = std::move(traced.devices);
  job.trace = std::move(traced.trace);
  if (!job.devices.empty())
    std::erase_if(job.not_measured, [](const auto& each) { return each.kind == Gap::Kernels; });
  // On the CPU the profiler shows nothing that the live ledger has not already charged for.
  if (!job.steps || job.failure ||
      (job.devices.empty() && std::ranges::any_of(job.findings, &Finding::is_problem)))
    return;
  for (Finding& finding : traced.findings) {
    if (!needs_a_trace(finding.cause)) continue;
    if (const auto same = std::ranges::find(job.findings, finding.cause, &Finding::cause);
        same != job.findings.end()) {
      if (!finding.where) finding.where = same->where;
      job.findings.erase(same);
    }
    job.findings.push_back(std::move(finding));
  }
  grade(job.findings, job.steps->mean_ms);
}

}  // namespace stoker::diagnose
