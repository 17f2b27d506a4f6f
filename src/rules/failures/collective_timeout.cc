#include "base/pattern.h"
#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

// The ranks that report a timeout are the ones that waited. The suspect is the one that had queued
// least, was in another collective, or said nothing.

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
    return message.kind == MessageKind::CollectiveTimeout && message.printed_by &&
           parse_integer<int>(message.value("rank")) != message.printed_by;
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

bool blame_the_furthest_behind(const Log& log, Finding& finding) {
  std::map<std::string, std::map<long long, std::set<int>>> groups;
  for (const Message* progress : log.of(MessageKind::GroupProgress)) {
    const auto enqueued = parse_integer(progress->value("enqueued"));
    if (const auto rank = reporter_of(*progress); rank && enqueued)
      groups[progress->value("group")][*enqueued].insert(*rank);
  }
  for (const auto& [group, ranks_by_count] : groups) {
    if (ranks_by_count.size() < 2) continue;
    const auto& [fewest, behind] = *ranks_by_count.begin();
    finding.ranks.assign(behind.begin(), behind.end());
    finding.show(Clue::QueuedFewer, Ranks{finding.ranks}, std::max(fewest, 0LL),
                 ranks_by_count.rbegin()->first);
    return true;
  }
  return false;
}

bool blame_the_odd_collective(const std::vector<const Message*>& timeouts, Finding& finding) {
  std::map<std::pair<std::string, std::string>, std::set<int>> callers;
  for (const Message* timeout : timeouts) {
    const std::string operation = timeout->value("operation");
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
  finding.show(Clue::LateRankUnknown);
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
  } else if (!blame_the_furthest_behind(log, finding)) {
    blame_the_silent(log, reporters, finding);
  }
  if (first->value("operation") == "ALLREDUCE" && first->value("elements") == "1") {
    finding.show(Clue::UsuallyABarrier);
    finding.advise(Advice::PrepareBeforehand);
  }
  finding.advise(Advice::LookAtLateRank);
  return finding;
}

}  // namespace stoker::rules
