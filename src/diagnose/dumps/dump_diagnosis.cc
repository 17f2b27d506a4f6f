#include "diagnose/dumps/dump_diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/statistics.h"
#include "base/units.h"

// A rank that is missing from one collective may itself be waiting in another. The ranks to blame
// are those that others wait for and that wait for no one.
namespace stoker::diagnose {
namespace {

using model::Collective;
using model::FlightDump;

struct Stuck {
  const Collective* collective = nullptr;
  std::vector<int> waiting;  // It is the oldest that these have not finished.
  std::vector<int> missing;
  std::vector<int> finished;
  std::map<std::string, std::vector<int>> ranks_by_call;
};

class Hang {
 public:
  explicit Hang(const std::vector<FlightDump>& dumps) {
    for (const FlightDump& dump : dumps) dumps_[dump.rank] = &dump;
    for (const auto& [rank, dump] : dumps_) {
      for (const auto& [name, group] : dump->groups) {
        std::set<int>& members = members_[name];
        if (members.size() < group.members.size())
          members.insert(group.members.begin(), group.members.end());
        members.insert(rank);
        // The default group lists no ranks, and holds them all.
        if (group.description == "default_pg" && members.size() < dumps_.size()) {
          for (const auto& [each, unused] : dumps_) members.insert(each);
        }
      }
    }
    for (const auto& [rank, dump] : dumps_) {
      if (dump->unfinished.empty() || dump->unfinished.front().point_to_point) continue;
      const Collective& oldest = dump->unfinished.front();
      const auto [entry, added] = stuck_.try_emplace({oldest.group, oldest.sequence});
      if (added) entry->second = examine(oldest);
      entry->second.waiting.push_back(rank);
    }
  }

  std::vector<model::Finding> findings() const {
    std::vector<model::Finding> found;
    for (const auto rule : {&Hang::different_calls, &Hang::absent_ranks, &Hang::stopped_devices}) {
      if (auto finding = (this->*rule)()) found.push_back(std::move(*finding));
    }
    if (found.empty() && !stuck_.empty()) found.push_back(deadlock());
    return found;
  }

 private:
  Stuck examine(const Collective& collective) const {
    Stuck stuck{&collective};
    for (const int member : members_.at(collective.group)) {
      const auto dump = dumps_.find(member);
      const model::GroupState* group =
          dump == dumps_.end() || !dump->second->groups.contains(collective.group)
              ? nullptr
              : &dump->second->groups.at(collective.group);
      if (group == nullptr || group->entered.empty() ||
          group->entered.rbegin()->first < collective.sequence) {
        stuck.missing.push_back(member);
        continue;
      }
      if (const auto own = group->entered.find(collective.sequence); own != group->entered.end())
        stuck.ranks_by_call[describe_call(own->second)].push_back(member);
      const std::vector<Collective>& unfinished = dump->second->unfinished;
      if (std::none_of(unfinished.begin(), unfinished.end(), [&](const Collective& each) {
            return each.group == collective.group && each.sequence == collective.sequence &&
                   !each.point_to_point;
          })) {
        stuck.finished.push_back(member);
      }
    }
    return stuck;
  }

  static std::string describe_call(const Collective& call) {
    const bool sizes_match =
        call.operation.ends_with("all_reduce") || call.operation.ends_with("broadcast");
    return sizes_match && !call.input.empty() ? call.operation + " of " + call.input
                                              : call.operation;
  }

  static std::string describe(const Stuck& stuck) {
    const Collective& call = *stuck.collective;
    return fmt::format("{}, number {} of group {}", describe_call(call), call.sequence, call.group);
  }

  static model::Finding finding_on(const Stuck& stuck, std::string cause, std::string title,
                                   std::string fix) {
    model::Finding finding{.cause = std::move(cause),
                           .title = std::move(title),
                           .fixes = {{std::move(fix)}},
                           .severity = model::Severity::Problem};
    finding.evidence.push_back(
        fmt::format("{}, never completed on {}", describe(stuck), name_ranks(stuck.waiting)));
    if (stuck.collective->called_at) finding.where = model::Location{*stuck.collective->called_at};
    return finding;
  }

  static bool others_completed(const Stuck& stuck) {
    return stuck.missing.empty() && stuck.finished.size() >= stuck.waiting.size();
  }

  bool device_stopped(int rank) const {
    const Collective& oldest = dumps_.at(rank)->unfinished.front();
    return !oldest.point_to_point && others_completed(stuck_.at({oldest.group, oldest.sequence}));
  }

  // Without its dump a rank is a suspect only if most others left theirs.
  bool waits_for_no_one(int rank, const Stuck& stuck) const {
    if (const auto dump = dumps_.find(rank); dump != dumps_.end())
      return dump->second->unfinished.empty() || device_stopped(rank);
    const auto lost = std::count_if(stuck.missing.begin(), stuck.missing.end(),
                                    [&](int each) { return !dumps_.contains(each); });
    return lost <= std::ssize(dumps_);
  }

  std::optional<model::Finding> different_calls() const {
    for (const auto& [key, stuck] : stuck_) {
      if (stuck.ranks_by_call.size() < 2) continue;
      model::Finding finding = finding_on(stuck, "collective-mismatch",
                                          "The ranks called different collectives", kSameOrder);
      std::map<std::string, std::size_t> sizes;
      for (const auto& [call, ranks] : stuck.ranks_by_call) sizes[call] = ranks.size();
      const auto calls = largest_first(sizes);
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const std::vector<int>& ranks = stuck.ranks_by_call.at(calls[i].first);
        if (i > 0 || calls[0].second == calls[1].second)
          finding.ranks.insert(finding.ranks.end(), ranks.begin(), ranks.end());
        if (i < kMostCited)
          finding.evidence.push_back(
              fmt::format("{} called {}", name_ranks(ranks), calls[i].first));
      }
      std::sort(finding.ranks.begin(), finding.ranks.end());
      return finding;
    }
    return std::nullopt;
  }

  std::optional<model::Finding> absent_ranks() const {
    std::optional<model::Finding> finding;
    std::set<int> absent;
    for (const auto& [key, stuck] : stuck_) {
      std::vector<int> own;
      std::copy_if(stuck.missing.begin(), stuck.missing.end(), std::back_inserter(own),
                   [&, &stuck = stuck](int rank) {
                     return waits_for_no_one(rank, stuck) && absent.insert(rank).second;
                   });
      if (own.empty()) continue;
      if (!finding) {
        finding =
            finding_on(stuck, "rank-stalled", "A collective waits for a rank that never entered it",
                       "See what that rank was doing, in its log or with `stoker attach`: it "
                       "crashed, froze, ran out of "
                       "batches or skipped the call. A longer timeout will not help.");
        finding->evidence.clear();
      }
      if (finding->evidence.size() == kMostCited) continue;
      finding->evidence.push_back(fmt::format(
          "{} never entered {}, in which {} waited{}", name_ranks(own), describe(stuck),
          name_ranks(stuck.waiting), dumps_.contains(own.front()) ? "" : ", and left no dump"));
    }
    if (finding) finding->ranks.assign(absent.begin(), absent.end());
    return finding;
  }

  std::optional<model::Finding> stopped_devices() const {
    std::optional<model::Finding> finding;
    for (const auto& [key, stuck] : stuck_) {
      if (!others_completed(stuck)) continue;
      if (!finding) {
        finding = finding_on(
            stuck, "rank-stalled", "A rank's GPU stopped on work that the others completed",
            "Look for a CUDA error in that rank's log, and for Xid errors in dmesg on its node.");
        finding->evidence.push_back(name_ranks(stuck.finished) + " completed it");
      }
      finding->ranks.insert(finding->ranks.end(), stuck.waiting.begin(), stuck.waiting.end());
    }
    if (finding) std::sort(finding->ranks.begin(), finding->ranks.end());
    return finding;
  }

  model::Finding deadlock() const {
    const Stuck* widest = &stuck_.begin()->second;
    for (const auto& [key, stuck] : stuck_) {
      if (stuck.waiting.size() > widest->waiting.size()) widest = &stuck;
    }
    if (widest->missing.empty()) {
      return finding_on(*widest, "rank-stalled",
                        "Every rank entered a collective that had not completed",
                        "If the job was stuck, suspect the network or a GPU: see NCCL's warnings, "
                        "and dmesg on each node.");
    }
    if (!dumps_.contains(widest->missing.front())) {
      return finding_on(*widest, "rank-stalled", "A collective never completed",
                        "Give Stoker the dumps of all ranks, to find the late one.");
    }
    model::Finding finding =
        finding_on(*widest, "collective-mismatch",
                   "The ranks wait for each other in different collectives", kSameOrder);
    finding.ranks = widest->missing;
    finding.evidence.push_back(name_ranks(widest->missing) + " waited in another");
    return finding;
  }

  static constexpr std::size_t kMostCited = 3;
  static constexpr const char* kSameOrder =
      "Make every rank call the same collectives in the same order. A longer timeout will not "
      "help.";

  std::map<int, const FlightDump*> dumps_;
  std::map<std::string, std::set<int>> members_;
  std::map<std::pair<std::string, std::int64_t>, Stuck> stuck_;
};

}  // namespace

model::Diagnosis diagnose_dumps(const std::vector<FlightDump>& dumps) {
  model::Diagnosis diagnosis{.rank_count = static_cast<int>(dumps.size()),
                             .findings = Hang(dumps).findings()};
  const bool any_unfinished = std::any_of(
      dumps.begin(), dumps.end(), [](const auto& dump) { return !dump.unfinished.empty(); });
  if (!diagnosis.findings.empty()) diagnosis.verdict = model::Verdict::Hung;
  diagnosis.reason =
      !diagnosis.findings.empty() ? "a collective never completed"
      : any_unfinished
          ? "only sends and receives are unfinished, and Stoker does not match those up"
          : "every collective in the dumps completed";
  diagnosis.not_measured.push_back({"steps", "a dump does not time them"});
  return diagnosis;
}

}  // namespace stoker::diagnose
