#include "launch/run_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "base/file.h"
#include "base/text.h"
#include "launch/child.h"
#include "launch/claim.h"
#include "launch/stop/trainers.h"
#include "recording/format.h"
#include "recording/reader.h"

namespace stoker::launch {
namespace {

const std::string kParent = "stoker-runs";
// A recorder writes every second, but NFS may show a file as it was a minute ago.
constexpr std::time_t kDeadAfterSeconds = 180;

bool is_being_recorded(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 &&
         std::time(nullptr) - status.st_mtime < kDeadAfterSeconds && !recording::has_ended(path);
}

bool holds_a_finished_run(const std::string& folder) {
  const std::vector<std::string> present = recording::recordings_in(folder);
  return !present.empty() && std::none_of(present.begin(), present.end(), is_being_recorded);
}

// A job that has taken steps is not waiting for this host.
bool holds_training(const std::string& folder) {
  const std::vector<std::string> present = recording::recordings_in(folder);
  return !present.empty() && !stop::trainers_in(recording::read(present.front())).pids.empty();
}

bool is_in_use_on_other_hosts_only(const std::string& folder) {
  const std::vector<std::string> present = recording::recordings_in(folder);
  return !present.empty() && std::all_of(present.begin(), present.end(), [](const auto& each) {
    return !file_name(each).starts_with(host_name() + "-") && is_being_recorded(each);
  });
}

// The place that was free, or nothing.
std::optional<std::string> join_job(const std::string& folder, const std::string& job,
                                    const std::vector<std::string>& places) {
  const bool has_files =
      !recording::recordings_in(folder).empty() || exists(folder + "/report.json");
  if ((has_files && !is_claimed(folder)) || !claim_for_job(folder, job)) return std::nullopt;
  for (const std::string& place : places) {
    if (claim_place(folder, place)) return place;
  }
  return std::nullopt;
}

// If a launch died before one of its tasks had started, that place is free but not to be taken.
std::optional<std::string> join_as_task(const std::string& folder, const Task& task,
                                        const std::string& job) {
  if (!task.job_is_unique && holds_a_finished_run(folder)) return std::nullopt;
  return join_job(folder, job, {task.place});
}

void make_writable_folder(const std::string& path) {
  try {
    make_folders(path);
    if (access(path.c_str(), W_OK) != 0) throw system_error(path);
  } catch (const Error& error) {
    if (errno == ENOSPC || errno == EDQUOT) throw;
    throw WrongFolder(error.what());
  }
}

}  // namespace

RunFolder requested_run_folder(const std::string& path, const std::vector<std::string>& command) {
  const bool is_new = !exists(path);
  make_writable_folder(path);
  if (const std::optional<Task> task = launcher_task()) {
    if (const auto place = join_as_task(path, *task, task->job))
      return {path, is_new, task->first, *place, true};
  } else if (const std::optional<Node> node = declared_node(command)) {
    const auto place =
        holds_a_finished_run(path) ? std::nullopt : join_job(path, node->job, node->places);
    if (place) return {path, is_new, true, *place, true};
  } else if (!holds_a_finished_run(path)) {
    const bool is_elsewhere = is_in_use_on_other_hosts_only(path);
    const auto place = is_elsewhere && holds_training(path)
                           ? std::nullopt
                           : join_job(path, undeclared_job(command), {"host-" + host_name()});
    if (place) return {path, is_new, true, *place};
    // If it is this job's other node after all, a refusal would leave that waiting.
    if (is_elsewhere) {
      RunFolder own = default_run_folder(command);
      say(fmt::format("{} is in use by a run on another host, so this one is recorded in {}", path,
                      own.path));
      return own;
    }
  }
  throw WrongFolder(path +
                    ": holds an earlier run, which Stoker will neither overwrite nor add to; "
                    "choose another --out");
}

RunFolder default_run_folder(const std::vector<std::string>& command) {
  make_folders(kParent);
  const std::optional<Task> task = launcher_task();
  for (int number = 1; task; ++number) {
    const std::string path = fmt::format("{}/{}{}", kParent, task->folder_name,
                                         number == 1 ? "" : fmt::format("-run{}", number));
    make_folders(path);
    if (const auto place = join_as_task(path, *task, task->job + " " + run_of(command)))
      return {path, true, task->first, *place, true};
  }
  for (int number = 1;; ++number) {
    const std::string path = fmt::format("{}/{}-{}", kParent, today(), number);
    if (mkdir(path.c_str(), 0777) == 0) return {path, true};
    if (errno != EEXIST) throw system_error(path);
  }
}

void leave(const RunFolder& folder) {
  // A task that starts late needs the claims to find its run.
  if (!folder.place.empty() && !folder.expects_others) give_up_place(folder.path, folder.place);
}

void abandon(const RunFolder& folder) {
  if (!folder.place.empty()) give_up_place(folder.path, folder.place);
  if (folder.created) rmdir(folder.path.c_str());
}

std::string recording_path(const RunFolder& folder) {
  return fmt::format("{}/{}-{}{}", folder.path, host_name(), getpid(), recording::kFileSuffix);
}

}  // namespace stoker::launch
