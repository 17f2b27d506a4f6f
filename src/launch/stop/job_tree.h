#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "launch/stop/trainers.h"
#include "probe/procfs.h"

namespace stoker::launch::stop {

// What a process is to the trainers, which decides when it may be ended.
enum class Role {
  Trainer,
  Worker,     // Loads data.
  Helper,     // Started by a trainer before the signal.
  Saver,      // Started by a trainer after it.
  Wrapper,    // Above a trainer: a shell or a launcher.
  Cleanup,    // Started by a wrapper after the signal, as by a trap.
  Pipe,       // Reads another's output, as `tee` does, and ends when that does.
  Bystander,  // Any other, such as a monitor that the script started.
};

using Roles = std::initializer_list<Role>;

// The processes below the supervisor, from the moment at which the job is told to stop.
class JobTree {
 public:
  struct Member {
    Role role = Role::Bystander;
    probe::Stat stat;
    std::vector<std::string> command;  // The last that was seen; an ended process shows none.
    std::int64_t bytes_moved = 0;
  };

  // `stokers` are the supervisor's own children. If none of `trainers` is there, the topmost
  // Pythons stand for them.
  JobTree(int supervisor, std::set<int> stokers, Trainers trainers);

  void refresh();

  // It holds ended processes until they are reaped.
  const std::map<int, Member>& members() const { return members_; }

  // Parents come before their children.
  std::vector<int> running(Roles roles) const;
  std::vector<int> ancestors_of(int pid) const;

  // When processes in these roles last read or wrote at the pace of a save, or 0.
  Nanos last_transfer(Roles roles) const;

 private:
  void list_members(const std::function<Role(int, const probe::Stat&)>& role_of_new);
  void mark_trainers(const std::set<int>& pids);
  Role role_by_parent(int pid, const probe::Stat& stat, Role trainers_child) const;
  void measure_transfers();

  int supervisor_;
  std::set<int> stokers_;
  std::set<int> workers_;
  std::vector<int> order_;
  std::map<int, Member> members_;
  std::map<Role, Nanos> last_transfer_;
  Every measure_{kSecond / 2};
};

}  // namespace stoker::launch::stop
