#include "launch/stop/stopper.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/file.h"
#include "launch/stop/held_process.h"
#include "probe/processes.h"

namespace stoker::launch::stop {
namespace {

constexpr Nanos kPoll = 20 * kMillisecond;
constexpr Nanos kExplainWaitAfter = 5 * kSecond;
// How long a process that moves no data is given to end by itself.
constexpr Nanos kIdlePatience = 10 * kSecond;
constexpr Nanos kBystanderPatience = kSecond;
constexpr Nanos kTimeToRelayOutput = 200 * kMillisecond;
constexpr Nanos kRecordingLag = 3 * kSecond;
constexpr Nanos kLongestSave = 3600 * kSecond;
constexpr Roles kEveryone = {Role::Trainer, Role::Worker,  Role::Helper, Role::Saver,
                             Role::Wrapper, Role::Cleanup, Role::Pipe,   Role::Bystander};

class Stopper {
 public:
  explicit Stopper(const Order& order)
      : order_(order),
        tree_(order.supervisor, order.stokers, order.trainers),
        idle_patience_(std::min(kIdlePatience, order.grace)) {}

  Outcome run() {
    mkdir(order_.failed_saves.c_str(), 0700);
    end_trainers();
    end_helpers();
    end_wrappers();
    end_the_rest();
    return outcome_;
  }

 private:
  void end_trainers() {
    const std::vector<int> pids = tree_.running({Role::Trainer});
    for (const int pid : pids) hold(pid);
    for (auto pid = pids.rbegin(); pid != pids.rend(); ++pid) tell(*pid);
    wait_or_kill({Role::Trainer});
    poll();
    if (!list_folder(order_.failed_saves).empty())
      note({1, "torch.save raised an error, though the job went on to exit as usual"});
  }

  void hold(int pid) {
    const JobTree::Member& trainer = tree_.members().at(pid);
    const auto parent = tree_.members().find(trainer.stat.parent);
    const bool has_parent = parent != tree_.members().end();
    // A launcher's other threads serve the ranks, as torchrun's store does.
    const bool may_suspend =
        has_parent && parent->second.role == Role::Wrapper && parent->second.stat.threads == 1;
    held_.try_emplace(pid, pid, has_parent ? parent->first : 0, may_suspend);
    trainers_.emplace(pid, trainer);
    ranks_.insert(pid);
    for (const int above : tree_.ancestors_of(pid)) {
      if (tree_.members().at(above).role == Role::Trainer) started_by_a_rank_.insert(pid);
    }
  }

  void attend_to_trainers() {
    for (auto& [pid, held] : held_) {
      if (held.has_ended()) continue;
      held.attend(ranks_);
      if (!held.has_ended()) continue;
      const std::string name = name_of(pid, trainers_.at(pid));
      const std::optional<int> status = held.wait_status();
      note(status ? outcome_of(name, *status)
                  : Outcome{1, "the exit status of " + name +
                                   " could not be read, since this system forbids ptrace"});
      // That rank may be waiting for it.
      if (started_by_a_rank_.contains(pid)) held.release();
    }
  }

  void end_helpers() {
    for (const int pid : tree_.running({Role::Worker})) tell(pid);
    wait_or_kill({Role::Saver});
    wait_while_busy({Role::Helper}, idle_patience_);
    for (const auto& [pid, member] : tree_.members()) {
      if (member.role == Role::Saver && member.stat.has_ended() && !runs_a_trainers_script(member))
        note(outcome_of(name_of(pid, member) + ", which the trainer started,",
                        member.stat.wait_status));
    }
  }

  // A wrapper has its SIGTERM before it learns that the trainer has ended, so that it runs its
  // traps and not its next command.
  void end_wrappers() {
    if (tree_.running({Role::Wrapper}).empty()) return;
    sleep_for(kTimeToRelayOutput);
    const std::set<int> spared = wrappers_that_will_end_by_themselves();
    for (const int pid : tree_.running({Role::Wrapper})) {
      if (!spared.contains(pid)) tell(pid);
    }
    for (auto& [pid, held] : held_) held.release();
    const Nanos released = now();
    Nanos last_cleanup = released;
    Every look_at_recording(kSecond);
    look_at_recording.is_due();
    wait_or_kill({Role::Wrapper}, [&] {
      end_new_training(look_at_recording.is_due() ? order_.who_has_trained(released)
                                                  : std::set<int>());
      if (!tree_.running({Role::Cleanup}).empty()) last_cleanup = now();
      if (now() > released + idle_patience_ / 2) tell_all({Role::Wrapper});
      // A trap may `wait` for all that the script has started.
      if (now() > std::max(last_cleanup, tree_.last_transfer({Role::Bystander})) + kRecordingLag)
        tell_all({Role::Bystander});
    });
  }

  // torchrun answers SIGTERM with a traceback, and mp.spawn alone can print its ranks' errors.
  std::set<int> wrappers_that_will_end_by_themselves() const {
    const bool all_succeeded = std::all_of(held_.begin(), held_.end(), [](const auto& each) {
      return each.second.wait_status() == 0;
    });
    std::set<int> spared;
    for (const int pid : tree_.running({Role::Wrapper})) {
      const JobTree::Member& wrapper = tree_.members().at(pid);
      const auto is_its_rank = [&](const auto& each) {
        return each.second.stat.parent == pid &&
               held_.at(each.first).wait_status() == W_EXITCODE(1, 0) &&
               (each.second.command == wrapper.command ||
                probe::is_from_multiprocessing(each.second.command));
      };
      if (probe::is_launcher(wrapper.command)
              ? all_succeeded
              : std::any_of(trainers_.begin(), trainers_.end(), is_its_rank))
        spared.insert(pid);
    }
    return spared;
  }

  // A script whose trap does not exit carries on, and its next run would overwrite the save.
  void end_new_training(const std::set<int>& have_trained) {
    for (const int pid : tree_.running({Role::Cleanup})) {
      if (!have_trained.contains(pid) && !runs_a_trainers_script(tree_.members().at(pid))) continue;
      for (const int above : tree_.ancestors_of(pid)) kill(above, SIGKILL);
      tell(pid);
    }
  }

  bool runs_a_trainers_script(const JobTree::Member& member) const {
    const std::string script = probe::script_of(member.command);
    return std::any_of(trainers_.begin(), trainers_.end(), [&](const auto& each) {
      const std::vector<std::string>& command = each.second.command;
      return member.command == command || (!script.empty() && script == probe::script_of(command));
    });
  }

  void end_the_rest() {
    wait_while_busy({Role::Cleanup, Role::Saver}, idle_patience_);
    wait_while_busy({Role::Bystander}, kBystanderPatience);
    tell_all({Role::Worker, Role::Helper, Role::Saver, Role::Cleanup, Role::Bystander});
    wait_while_busy({Role::Pipe}, idle_patience_);
    tell_all(kEveryone);
    wait_while_busy(kEveryone, idle_patience_);
    kill_all(kEveryone);
  }

  // For those that hold the save: running out of time is a failure.
  void wait_or_kill(
      Roles roles, const std::function<void()>& meanwhile = [] {}) {
    const Nanos start = now();
    Nanos deadline = start + order_.grace;
    for (std::vector<int> pids; !(pids = tree_.running(roles)).empty(); poll()) {
      const std::string name = name_of(pids.front(), tree_.members().at(pids.front()));
      if (now() > start + kExplainWaitAfter && !std::exchange(has_explained_wait_, true))
        order_.say("the job was told to stop; waiting for " + name + " to end");
      meanwhile();
      if (now() < deadline) continue;
      if (now() < start + kLongestSave && is_saving(start)) {
        deadline = now() + idle_patience_;
        continue;
      }
      note(
          {kTimedOut, fmt::format("{} had not ended after {:.0f} s and was killed, so its save may "
                                  "be missing or cut short; --stop-grace gives it longer",
                                  name, to_seconds(now() - start))});
      return kill_all(roles);
    }
  }

  // The step that was under way at `told` does not show that the job trains on.
  bool is_saving(Nanos told) const {
    const Nanos last =
        tree_.last_transfer({Role::Trainer, Role::Helper, Role::Saver, Role::Cleanup});
    return last > now() - idle_patience_ &&
           order_.who_has_trained(std::max(now() - kRecordingLag, told + kSecond)).empty();
  }

  // For those that may be finishing something, or may be meant to run for ever.
  void wait_while_busy(Roles roles, Nanos patience) {
    const Nanos start = now();
    while (!tree_.running(roles).empty() && now() < start + order_.grace &&
           now() < std::max(start, tree_.last_transfer(roles)) + patience)
      poll();
  }

  void poll() {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    const timespec interval = to_timespec(kPoll);
    sigtimedwait(&child_signal, nullptr, &interval);
    attend_to_trainers();
    tree_.refresh();
  }

  // Once only: many handlers take a second signal as an order to quit without saving.
  void tell(int pid) {
    if (told_.insert(pid).second) kill(pid, SIGTERM);
  }

  void tell_all(Roles roles) {
    for (const int pid : tree_.running(roles)) tell(pid);
  }

  // A process that waits for a hung device or file system may never die.
  void kill_all(Roles roles) {
    for (const Nanos deadline = now() + kIdlePatience;
         !tree_.running(roles).empty() && now() < deadline; poll()) {
      for (const int pid : tree_.running(roles)) kill(pid, SIGKILL);
    }
  }

  // The first problem is the cause, and later ones follow from it.
  void note(Outcome outcome) {
    if (outcome_.status == 0) outcome_ = std::move(outcome);
  }

  const Order& order_;
  JobTree tree_;
  Nanos idle_patience_;
  std::map<int, JobTree::Member> trainers_;
  std::map<int, HeldProcess> held_;
  std::set<int> ranks_;
  std::set<int> started_by_a_rank_;
  std::set<int> told_;
  bool has_explained_wait_ = false;
  Outcome outcome_;
};

}  // namespace

Outcome stop_job(const Order& order) { return Stopper(order).run(); }

}  // namespace stoker::launch::stop
