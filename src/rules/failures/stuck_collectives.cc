#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

// A rank that is missing from one collective may itself be waiting in another. The ranks to blame
// are those that others wait for and that wait for no one.

// The input counts only where every rank must bring the same.
std::pair<std::string, std::string> call_of(const Collective& call) {
  const bool sizes_match =
      call.operation.ends_with("all_reduce") || call.operation.ends_with("broadcast");
  return {call.operation, sizes_match ? call.input : ""};
}

struct Stuck {
  const Collective* collective = nullptr;
  std::vector<int> waiting;  // It is the oldest that these have not finished.
  std::vector<int> missing;
  std::vector<int> finished;
  std::map<std::pair<std::string, std::string>, std::set<int>> callers;

  bool others_completed() const { return missing.empty() && finished.size() >= waiting.size(); }

  Finding finding(Cause cause, Form form, std::optional<Advice> advice) const {
    Finding found = fault(Impact::Hang, cause, form);
    const auto [operation, input] = call_of(*collective);
    found.show(Clue::NeverCompleted, operation, input, collective->sequence, collective->group,
               Ranks{waiting});
    if (collective->called_at) found.where = Location{*collective->called_at};
    if (advice) found.advise(*advice);
    return found;
  }
};

class Hang {
 public:
  explicit Hang(const std::vector<FlightDump>& dumps) {
    for (const FlightDump& dump : dumps) dumps_[dump.rank] = &dump;
    for (const auto& [rank, dump] : dumps_) add_members(*dump);
    for (const auto& [rank, dump] : dumps_) {
      if (dump->unfinished.empty() || dump->unfinished.front().point_to_point) continue;
      const Collective& oldest = dump->unfinished.front();
      const auto [entry, added] = stuck_.try_emplace({oldest.group, oldest.sequence});
      if (added) entry->second = examine(oldest);
      entry->second.waiting.push_back(rank);
    }
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> found;
    for (const auto rule : {&Hang::different_calls, &Hang::absent_ranks, &Hang::stopped_devices}) {
      if (MaybeFinding finding = (this->*rule)()) found.push_back(std::move(*finding));
    }
    if (found.empty() && !stuck_.empty()) found.push_back(deadlock());
    return found;
  }

 private:
  void add_members(const FlightDump& dump) {
    for (const auto& [name, group] : dump.groups) {
      std::set<int>& members = members_[name];
      if (members.size() < group.members.size())
        members.insert(group.members.begin(), group.members.end());
      members.insert(dump.rank);
      // The default group lists no ranks, and holds them all.
      if (group.description != "default_pg" || members.size() >= dumps_.size()) continue;
      for (const auto& [rank, unused] : dumps_) members.insert(rank);
    }
  }

  Stuck examine(const Collective& collective) const {
    Stuck stuck{&collective};
    const auto is_it = [&](const Collective& each) {
      return each.group == collective.group && each.sequence == collective.sequence &&
             !each.point_to_point;
    };
    for (const int member : members_.at(collective.group)) {
      const bool is_known =
          dumps_.contains(member) && dumps_.at(member)->groups.contains(collective.group);
      const GroupState* group =
          is_known ? &dumps_.at(member)->groups.at(collective.group) : nullptr;
      if (group == nullptr ||
          group->entered.lower_bound(collective.sequence) == group->entered.end()) {
        stuck.missing.push_back(member);
        continue;
      }
      if (group->entered.contains(collective.sequence))
        stuck.callers[call_of(group->entered.at(collective.sequence))].insert(member);
      if (std::ranges::none_of(dumps_.at(member)->unfinished, is_it))
        stuck.finished.push_back(member);
    }
    return stuck;
  }

  bool waits_for_no_one(int rank, const Stuck& stuck) const {
    // Without its dump a rank is a suspect only if most others left theirs.
    if (!dumps_.contains(rank))
      return std::ranges::count_if(stuck.missing, [&](int each) {
               return !dumps_.contains(each);
             }) <= std::ssize(dumps_);
    const std::vector<Collective>& unfinished = dumps_.at(rank)->unfinished;
    return unfinished.empty() ||
           (!unfinished[0].point_to_point &&
            stuck_.at({unfinished[0].group, unfinished[0].sequence}).others_completed());
  }

  MaybeFinding different_calls() const {
    for (const auto& [key, stuck] : stuck_) {
      if (stuck.callers.size() < 2) continue;
      Finding finding =
          stuck.finding(Cause::CollectiveMismatch, Form::DifferentCalls, std::nullopt);
      blame_odd_calls(finding, stuck.callers);
      return finding;
    }
    return std::nullopt;
  }

  MaybeFinding absent_ranks() const {
    MaybeFinding finding;
    std::set<int> absent;
    for (const auto& [key, stuck] : stuck_) {
      std::vector<int> own;
      for (const int rank : stuck.missing) {
        if (waits_for_no_one(rank, stuck) && absent.insert(rank).second) own.push_back(rank);
      }
      if (own.empty()) continue;
      if (!finding) {
        finding =
            stuck.finding(Cause::RankStalled, Form::RankNeverEntered, Advice::LookAtAbsentRank);
        finding->evidence.clear();
      }
      const auto [operation, input] = call_of(*stuck.collective);
      if (finding->evidence.size() < threshold::kMostNamed)
        finding->show(Clue::NeverEntered, Ranks{own}, operation, input, key.second, key.first,
                      Ranks{stuck.waiting}, dumps_.contains(own.front()));
    }
    if (finding) finding->ranks.assign(absent.begin(), absent.end());
    return finding;
  }

  MaybeFinding stopped_devices() const {
    MaybeFinding finding;
    for (const auto& [key, stuck] : stuck_) {
      if (!stuck.others_completed()) continue;
      if (!finding) {
        finding = stuck.finding(Cause::RankStalled, Form::GpuStopped, Advice::LookForCudaError);
        finding->show(Clue::Completed, Ranks{stuck.finished});
      }
      finding->ranks.insert(finding->ranks.end(), stuck.waiting.begin(), stuck.waiting.end());
    }
    if (finding) std::ranges::sort(finding->ranks);
    return finding;
  }

  Finding deadlock() const {
    const Stuck& widest = std::ranges::max_element(stuck_, {}, [](const auto& each) {
                            return each.second.waiting.size();
                          })->second;
    if (widest.missing.empty())
      return widest.finding(Cause::RankStalled, Form::AllEntered, Advice::SuspectNetwork);
    if (!dumps_.contains(widest.missing.front()))
      return widest.finding(Cause::RankStalled, Form::NeverCompleted, Advice::GiveAllDumps);
    Finding finding = widest.finding(Cause::CollectiveMismatch, Form::WaitInDifferentCalls,
                                     Advice::SameCollectives);
    finding.ranks = widest.missing;
    finding.show(Clue::WaitedInAnother, Ranks{widest.missing});
    return finding;
  }

  std::map<int, const FlightDump*> dumps_;
  std::map<std::string, std::set<int>> members_;
  std::map<std::pair<std::string, std::int64_t>, Stuck> stuck_;
};

// A collective that another member never entered, or entered as another call, did not complete.
std::vector<FlightDump> with_proved_failures(std::vector<FlightDump> dumps) {
  for (FlightDump& dump : dumps) {
    for (const Collective& last : dump.unconfirmed) {
      const auto disagrees = [&](const FlightDump& other) {
        const auto group = other.groups.find(last.group);
        if (group == other.groups.end()) return false;
        const auto same = group->second.entered.lower_bound(last.sequence);
        return same == group->second.entered.end() ||
               (same->first == last.sequence && call_of(same->second) != call_of(last));
      };
      if (std::ranges::any_of(dumps, disagrees)) dump.unfinished.push_back(last);
    }
  }
  return dumps;
}

}  // namespace

std::vector<Finding> stuck_collectives(const std::vector<FlightDump>& dumps) {
  return Hang(with_proved_failures(dumps)).findings();
}

}  // namespace stoker::rules
