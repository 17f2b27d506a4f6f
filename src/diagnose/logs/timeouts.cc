#include <fmt/core.h>

#include <algorithm>

#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/logs/log_rules.h"

// The ranks that report a timeout are the ones that waited. The suspect is the one that had queued
// least, was in another collective, or said nothing.
namespace stoker::diagnose::logs {
namespace {

using Messages = std::vector<const model::Message*>;

constexpr long long kMostRanksInLog = 1 << 20;

// The rank inside the message counts within its group, and the launcher's prefix over the job.
std::optional<int> reporter_of(const model::Message& message) {
  const std::optional<int> rank =
      message.printed_by ? message.printed_by : parse_integer<int>(message.value("rank"));
  return rank >= 0 && rank < kMostRanksInLog ? rank : std::nullopt;
}

std::set<int> reporters_of(const Messages& messages) {
  std::set<int> ranks;
  for (const model::Message* message : messages) {
    if (const auto rank = reporter_of(*message)) ranks.insert(*rank);
  }
  return ranks;
}

bool is_default_group(const model::Log& log) {
  for (const model::Message& message : log.messages) {
    const bool is_timeout = message.kind == model::MessageKind::CollectiveTimeout;
    if (is_timeout && message.printed_by &&
        parse_integer<int>(message.value("rank")) != message.printed_by)
      return false;
    if (message.kind == model::MessageKind::GroupProgress && message.value("group") != "0" &&
        !contains(message.text, "default_pg")) {
      return false;
    }
  }
  return true;
}

// Empty if more are silent than reported: then the log is probably not all of the job's.
std::vector<int> silent_ranks(const model::Log& log, const std::set<int>& reporters) {
  if (reporters.empty() || !is_default_group(log)) return {};
  long long size = std::max(*reporters.rbegin(), log.ranks.empty() ? 0 : *log.ranks.rbegin()) + 1;
  for (const model::Message* communicator : log.of(model::MessageKind::Communicator))
    size = std::max(
        size, std::min(parse_integer(communicator->value("ranks")).value_or(0), kMostRanksInLog));
  std::vector<int> silent;
  for (int rank = 0; rank < size; ++rank) {
    if (!reporters.contains(rank)) silent.push_back(rank);
  }
  const bool is_one_of_two = size == 2;
  return silent.size() < reporters.size() || is_one_of_two ? silent : std::vector<int>{};
}

bool blame_the_furthest_behind(const model::Log& log, model::Finding& finding) {
  std::map<std::string, std::map<long long, std::set<int>>> groups;
  for (const model::Message* progress : log.of(model::MessageKind::GroupProgress)) {
    const auto enqueued = parse_integer(progress->value("enqueued"));
    if (const auto rank = reporter_of(*progress); rank && enqueued)
      groups[progress->value("group")][*enqueued].insert(*rank);
  }
  for (const auto& [group, ranks_by_count] : groups) {
    if (ranks_by_count.size() < 2) continue;
    const auto& [fewest, behind] = *ranks_by_count.begin();
    finding.ranks.assign(behind.begin(), behind.end());
    finding.evidence.push_back(fmt::format("{} had queued {} collectives, and others {}",
                                           name_ranks(finding.ranks), std::max(fewest, 0LL),
                                           ranks_by_count.rbegin()->first));
    return true;
  }
  return false;
}

bool blame_the_odd_collective(const Messages& timeouts, model::Finding& finding) {
  std::map<std::string, std::set<int>> ranks_by_call;
  for (const model::Message* timeout : timeouts) {
    if (timeout->value("sequence") != timeouts.front()->value("sequence")) continue;
    const std::string operation = timeout->value("operation");
    // Only in these must every rank bring the same number of elements.
    const bool sizes_match =
        operation == "ALLREDUCE" || operation == "BROADCAST" || operation.ends_with("_BASE");
    const std::string elements = sizes_match ? timeout->value("elements") : "";
    if (const auto rank = reporter_of(*timeout))
      ranks_by_call[elements.empty() ? operation
                                     : fmt::format("{} of {} elements", operation, elements)]
          .insert(*rank);
  }
  if (ranks_by_call.size() < 2) return false;
  std::map<std::string, std::size_t> sizes;
  for (const auto& [call, ranks] : ranks_by_call) sizes[call] = ranks.size();
  const auto calls = largest_first(sizes);
  std::set<int> odd;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::set<int>& ranks = ranks_by_call[calls[i].first];
    if (i > 0 || calls[0].second == calls[1].second) odd.insert(ranks.begin(), ranks.end());
    if (i < 3)
      finding.evidence.push_back(
          fmt::format("{} called {}", name_ranks({ranks.begin(), ranks.end()}), calls[i].first));
  }
  finding.cause = "collective-mismatch";
  finding.title = "The ranks called different collectives";
  finding.ranks.assign(odd.begin(), odd.end());
  finding.fixes.push_back(
      {"Make every rank call the same collectives in the same order, with the same number of "
       "batches. "
       "A longer timeout will not help."});
  return true;
}

bool blame_those_named(const model::Log& log, model::Finding& finding) {
  static const Pattern number(R"((\d+))");
  const model::Message* barrier = first_of(log, {model::MessageKind::MissedBarrier});
  if (barrier == nullptr) return false;
  const std::string list = barrier->value("ranks");
  for (const auto& groups : number.all_groups_in(list))
    finding.ranks.push_back(parse_integer<int>(groups[0]).value_or(0));
  return true;
}

}  // namespace

MaybeFinding collective_timeout(const model::Log& log) {
  using Kind = model::MessageKind;
  const model::Message* first = first_of(
      log, {Kind::MissedBarrier, Kind::CollectiveTimeout, Kind::GlooTimeout, Kind::WatchdogStuck});
  if (first == nullptr) return std::nullopt;
  model::Finding finding = finding_from(
      "rank-stalled", "A collective timed out, waiting for a rank that never came", *first);
  finding.ranks.clear();
  const Messages timeouts = log.of(first->kind);
  if (first->kind == Kind::CollectiveTimeout && is_default_group(log) &&
      blame_the_odd_collective(timeouts, finding))
    return finding;

  const std::set<int> reporters = reporters_of(timeouts);
  if (first->kind == Kind::WatchdogStuck) {
    finding.title = "A rank froze inside CUDA or while holding the GIL";
    finding.ranks.assign(reporters.begin(), reporters.end());
  } else if (!blame_those_named(log, finding) && !blame_the_furthest_behind(log, finding)) {
    finding.ranks = silent_ranks(log, reporters);
    if (!reporters.empty())
      finding.evidence.push_back(fmt::format("{} reported it, and so had been waiting",
                                             name_ranks({reporters.begin(), reporters.end()})));
    if (finding.ranks.empty()) finding.title = "A collective timed out";
    finding.evidence.push_back(
        finding.ranks.empty()
            ? "the log does not show which rank was late; flight recorder dumps would"
            : fmt::format("{} did not", name_ranks(finding.ranks)));
  }
  if (first->value("operation") == "ALLREDUCE" && first->value("elements") == "1") {
    finding.evidence.emplace_back("an all-reduce of one element is usually a barrier");
    finding.fixes.push_back(
        {"If one rank prepares data or saves while the others wait, do that before the job, or "
         "raise "
         "init_process_group(timeout=). PyTorch does not read NCCL_TIMEOUT."});
  }
  finding.fixes.push_back(
      {"See what the late rank was doing: its own log, or the job under `stoker run`. Unequal "
       "numbers of "
       "batches are a common cause, which a longer timeout does not cure."});
  return finding;
}

}  // namespace stoker::diagnose::logs
