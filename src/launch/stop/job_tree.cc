#include "launch/stop/job_tree.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "probe/processes.h"

namespace stoker::launch::stop {
namespace {

// Between two measurements: more than a log or a heartbeat, and less than any copy.
constexpr std::int64_t kTransferBytes = 128 << 10;
constexpr std::string_view kWorkerName = "pt_data_worker";

bool reads_a_pipe(int pid) {
  struct stat input {};
  return stat((probe::process_folder("", pid) + "/fd/0").c_str(), &input) == 0 &&
         S_ISFIFO(input.st_mode);
}

bool runs_python(int pid) {
  return file_name(read_link(probe::process_folder("", pid) + "/exe")).starts_with("python");
}

std::int64_t bytes_moved_by(int pid) {
  const std::string io = read_file(probe::process_folder("", pid) + "/io").value_or("");
  return probe::keyed_value(io, "rchar").value_or(0) + probe::keyed_value(io, "wchar").value_or(0);
}

}  // namespace

JobTree::JobTree(int supervisor, std::set<int> stokers, Trainers trainers)
    : supervisor_(supervisor), stokers_(std::move(stokers)), workers_(std::move(trainers.workers)) {
  list_members([](int, const probe::Stat&) { return Role::Bystander; });
  mark_trainers(trainers.pids);
  for (const int pid : order_) {
    Member& member = members_.at(pid);
    if (member.role == Role::Bystander)
      member.role = role_by_parent(pid, member.stat, Role::Helper);
    if (member.role == Role::Cleanup) member.role = Role::Bystander;
    if (member.role == Role::Bystander && reads_a_pipe(pid)) member.role = Role::Pipe;
    member.bytes_moved = bytes_moved_by(pid);
  }
}

void JobTree::mark_trainers(const std::set<int>& pids) {
  std::vector<int> trainers = running({Role::Bystander});
  const bool is_known =
      std::any_of(trainers.begin(), trainers.end(), [&](int pid) { return pids.contains(pid); });
  std::erase_if(trainers, [&](int pid) {
    if (is_known) return !pids.contains(pid);
    const std::vector<int> above = ancestors_of(pid);
    return !runs_python(pid) || std::any_of(above.begin(), above.end(), runs_python);
  });
  for (const int pid : trainers) {
    for (const int above : ancestors_of(pid)) members_.at(above).role = Role::Wrapper;
  }
  for (const int pid : trainers) members_.at(pid).role = Role::Trainer;
}

// An orphan no longer shows who started it, and `os.system("cp ... &")` leaves one.
Role JobTree::role_by_parent(int pid, const probe::Stat& stat, Role trainers_child) const {
  if (workers_.contains(pid)) return Role::Worker;
  const auto parent = members_.find(stat.parent);
  if (parent == members_.end() || parent->second.role == Role::Trainer) return trainers_child;
  return parent->second.role == Role::Wrapper ? Role::Cleanup : parent->second.role;
}

void JobTree::refresh() {
  list_members(
      [&](int pid, const probe::Stat& stat) { return role_by_parent(pid, stat, Role::Saver); });
  if (measure_.is_due()) measure_transfers();
}

void JobTree::list_members(const std::function<Role(int, const probe::Stat&)>& role_of_new) {
  std::vector<int> pids = probe::descendants_of("", supervisor_);
  // The walk can miss a process at the moment when it is orphaned.
  const std::set<int> listed(pids.begin(), pids.end());
  std::copy_if(order_.begin(), order_.end(), std::back_inserter(pids),
               [&](int pid) { return !listed.contains(pid); });
  order_.clear();
  for (const int pid : pids) {
    const std::optional<probe::Stat> stat = probe::read_stat("", pid);
    const auto known = members_.find(pid);
    if (known != members_.end() && (!stat || stat->start_ticks != known->second.stat.start_ticks)) {
      members_.erase(known);
      continue;
    }
    if (!stat || stokers_.contains(pid)) continue;
    if (known == members_.end()) members_.emplace(pid, Member{role_of_new(pid, *stat)});
    Member& member = members_.at(pid);
    member.stat = *stat;
    if (stat->name == kWorkerName && member.role != Role::Trainer) member.role = Role::Worker;
    if (auto command = probe::command_of("", pid); !command.empty() && !command[0].empty())
      member.command = std::move(command);
    order_.push_back(pid);
  }
}

void JobTree::measure_transfers() {
  std::map<Role, std::int64_t> moved;
  for (auto& [pid, member] : members_) {
    const std::int64_t total = std::max(bytes_moved_by(pid), member.bytes_moved);
    moved[member.role] += total - std::exchange(member.bytes_moved, total);
  }
  for (const auto& [role, bytes] : moved) {
    if (bytes >= kTransferBytes) last_transfer_[role] = now();
  }
}

std::vector<int> JobTree::running(Roles roles) const {
  std::vector<int> pids;
  std::copy_if(order_.begin(), order_.end(), std::back_inserter(pids), [&](int pid) {
    const Member& member = members_.at(pid);
    return !member.stat.has_ended() && std::count(roles.begin(), roles.end(), member.role) > 0;
  });
  return pids;
}

std::vector<int> JobTree::ancestors_of(int pid) const {
  std::vector<int> above;
  for (auto member = members_.find(pid);
       member != members_.end() && above.size() < members_.size() &&
       (member = members_.find(member->second.stat.parent)) != members_.end();)
    above.push_back(member->first);
  return above;
}

Nanos JobTree::last_transfer(Roles roles) const {
  Nanos last = 0;
  for (const Role role : roles) {
    if (const auto found = last_transfer_.find(role); found != last_transfer_.end())
      last = std::max(last, found->second);
  }
  return last;
}

}  // namespace stoker::launch::stop
