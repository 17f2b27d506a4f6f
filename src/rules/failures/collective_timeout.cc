#include "base/pattern.h"
#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

// The ranks that report a timeout are the ones that waited. The suspect is the one that was in
// another collective, never queued this one, said nothing, or is stuck in what others completed.

// The rank inside the message counts within its group, and the launcher's prefix over the job.
std::optional<int> reporter_of(const Message& message) {
  const std::optional<int> rank =
      message.printed_by ? message.printed_by : parse_integer<int>(message.value("rank"));
  return rank >= 0 && rank < threshold::kMostRanks ? rank : std::nullopt;
}

bool is_default_group(const Log& log) {
  return std::ranges::none_of(log.messages, [](const Message& message) {
    if (message.kind == MessageKind::GroupProgress)
      return message.value("group") != "0" && !contains(message.text, "default_pg");
    if (message.kind != MessageKind::CollectiveTimeout) return false;
    const auto rank = parse_integer<int>(message.value("rank"));
    return (!message.value("group").empty() && message.value("group") != "0") ||
           (rank && message.printed_by && rank != message.printed_by);
  });
}

// Empty if more are silent than reported: then the log is probably not all of the job's.
std::vector<int> silent_ranks(const Log& log, const std::set<int>& reporters) {
  if (reporters.empty() || !is_default_group(log)) return {};
  int size = std::max(*reporters.rbegin(), log.ranks.empty() ? 0 : *log.ranks.rbegin()) + 1;
  for (const Message* communicator : log.of(MessageKind::Communicator))
    size = std::max(size, std::min(parse_integer<int>(communicator->value("ranks")).value_or(0),
                                   threshold::kMostRanks));
  std::vector<int> silent;
  for (int rank = 0; rank < size; ++rank) {
    if (!reporters.contains(rank)) silent.push_back(rank);
  }
  return silent.size() < reporters.size() || size == 2 ? silent : std::vector<int>{};
}

struct Progress {
  int rank = 0;
  long long enqueued = 0;
  long long completed = 0;
};

// The groups of which several ranks told how far they had got.
std::vector<std::vector<Progress>> progress_by_group(const Log& log) {
  std::map<std::string, std::map<int, Progress>> told;
  for (const Message* message : log.of(MessageKind::GroupProgress)) {
    const auto enqueued = parse_integer(message->value("enqueued"));
    const auto completed = parse_integer(message->value("completed"));
    if (const auto rank = reporter_of(*message); rank && enqueued && completed)
      told[message->value("group")].try_emplace(
          *rank,
          Progress{*rank, std::max<long long>(*enqueued, 0), std::max<long long>(*completed, 0)});
  }
  std::vector<std::vector<Progress>> groups;
  for (const auto& [name, ranks] : told) {
    if (ranks.size() < 2) continue;
    groups.emplace_back();
    for (const auto& [rank, progress] : ranks) groups.back().push_back(progress);
  }
  return groups;
}

std::vector<int> ranks_at(const std::vector<Progress>& group, long long Progress::*count,
                          long long value) {
  std::vector<int> ranks;
  for (const Progress& each : group) {
    if (each.*count == value) ranks.push_back(each.rank);
  }
  return ranks;
}

bool blame_by_queue(const Log& log, bool must_be_idle, Finding& finding) {
  for (const std::vector<Progress>& group : progress_by_group(log)) {
    const auto [least, most] = std::ranges::minmax(group, {}, &Progress::enqueued);
    const bool is_idle = least.enqueued <= least.completed;
    if (least.enqueued == most.enqueued || (must_be_idle && !is_idle)) continue;
    finding.ranks = ranks_at(group, &Progress::enqueued, least.enqueued);
    finding.show(Clue::QueuedFewer, Ranks{finding.ranks}, least.enqueued, most.enqueued);
    return true;
  }
  return false;
}

bool blame_those_that_never_came(const Log& log, Finding& finding) {
  return blame_by_queue(log, true, finding);
}

// They came, but how far a host runs ahead is then all that sets any rank apart.
bool blame_those_that_queued_least(const Log& log, Finding& finding) {
  return blame_by_queue(log, false, finding);
}

bool blame_a_stopped_device(const Log& log, Finding& finding) {
  for (const std::vector<Progress>& group : progress_by_group(log)) {
    const auto [least, most] = std::ranges::minmax(group, {}, &Progress::completed);
    if (least.completed == most.completed) continue;
    finding.ranks = ranks_at(group, &Progress::completed, least.completed);
    finding.take_form(Form::GpuStopped);
    finding.show(Clue::CompletedFewer, Ranks{finding.ranks}, least.completed + 1,
                 Ranks{ranks_at(group, &Progress::completed, most.completed)});
    finding.advise(Advice::LookForCudaError);
    return true;
  }
  return false;
}

bool blame_the_odd_collective(const std::vector<const Message*>& timeouts, Finding& finding) {
  std::map<std::pair<std::string, std::string>, std::set<int>> callers;
  for (const Message* timeout : timeouts) {
    const std::string operation = timeout->value("operation");
    if (operation.empty()) continue;
    // Only in these must every rank bring the same number of elements.
    const bool sizes_match =
        operation == "ALLREDUCE" || operation == "BROADCAST" || operation.ends_with("_BASE");
    const std::string elements = sizes_match ? timeout->value("elements") : "";
    if (const auto rank = reporter_of(*timeout);
        rank && timeout->value("sequence") == timeouts.front()->value("sequence"))
      callers[{operation, elements.empty() ? "" : elements + " elements"}].insert(*rank);
  }
  if (callers.size() > 1) blame_odd_calls(finding, callers);
  return callers.size() > 1;
}

void blame_the_silent(const Log& log, const std::set<int>& reporters, Finding& finding) {
  finding.ranks = silent_ranks(log, reporters);
  if (!reporters.empty())
    finding.show(Clue::ReportedTimeout, Ranks{{reporters.begin(), reporters.end()}});
  if (!finding.ranks.empty()) return finding.show(Clue::DidNotReport, Ranks{finding.ranks});
  finding.take_form(Form::TimedOut);
}

}  // namespace

MaybeFinding collective_timeout(const Remains& remains) {
  using enum MessageKind;
  static const Pattern number(R"((\d+))");
  const Log& log = remains.log;
  const Message* first =
      first_of(log, {MissedBarrier, CollectiveTimeout, GlooTimeout, WatchdogStuck});
  if (first == nullptr) return std::nullopt;
  Finding finding = fault_in(*first, Impact::Fatal, Cause::RankStalled, Form::RankNeverCame);
  finding.ranks.clear();
  const std::vector<const Message*> timeouts = log.of(first->kind);
  if (first->kind == CollectiveTimeout && is_default_group(log) &&
      blame_the_odd_collective(timeouts, finding))
    return finding;
  std::set<int> reporters;
  for (const Message* timeout : timeouts) {
    if (const auto rank = reporter_of(*timeout)) reporters.insert(*rank);
  }
  if (first->kind == WatchdogStuck) {
    finding.take_form(Form::RankFroze);
    finding.ranks.assign(reporters.begin(), reporters.end());
  } else if (first->kind == MissedBarrier) {
    const std::string named = first->value("ranks");
    for (const auto& groups : number.all_groups_in(named))
      finding.ranks.push_back(parse_integer<int>(groups[0]).value_or(0));
  } else if (!blame_those_that_never_came(log, finding)) {
    blame_the_silent(log, reporters, finding);
    if (finding.ranks.empty() && blame_a_stopped_device(log, finding)) return finding;
    if (finding.ranks.empty() && !blame_those_that_queued_least(log, finding))
      finding.show(Clue::LateRankUnknown);
  }
  if (first->value("operation") == "ALLREDUCE" && first->value("elements") == "1") {
    finding.show(Clue::UsuallyABarrier);
    finding.advise(Advice::PrepareBeforehand);
  }
  finding.advise(Advice::LookAtLateRank);
  return finding;
}

}  // namespace stoker::rules
