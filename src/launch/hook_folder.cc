#include "launch/hook_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "launch/keep_hook.h"

namespace stoker::launch {
namespace {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

const EmbeddedFile kHookFiles[] = {
#include "hook_files.inc"
};

// Containers often have a small /dev/shm, and the job's loader workers need all of it.
constexpr std::uint64_t kRoomyBytes = 512 << 20;

// Python's warnings look past frames whose path holds these two words. So a warning that PyTorch
// aims at its caller lands on the user's line, as it would without the hook's wrapper between.
constexpr std::string_view kNameMark = "-importlib_bootstrap_";
constexpr std::time_t kAbandonedAfterSeconds = 60;

void remove_folder(const std::string& folder) {
  const auto remove_one = [](const char* path, const struct stat*, int, FTW*) {
    std::remove(path);
    return 0;
  };
  nftw(folder.c_str(), remove_one, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool is_locked(const std::string& path) {
  const Fd file = open_for_reading(path);
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

// Left by runs of this user's in which both the supervisor and the recorder were killed.
void remove_abandoned_folders(const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    if (!name.starts_with("stoker-") || !contains(name, kNameMark)) continue;
    const std::string folder = (parent + "/").append(name);
    struct stat status {};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != getuid() ||
        std::time(nullptr) - status.st_mtime < kAbandonedAfterSeconds) {
      continue;
    }
    if (!is_locked(folder + "/options") && !is_locked(folder + "/recorder.lock"))
      remove_folder(folder);
  }
}

bool is_roomy(const char* folder) {
  struct statvfs space {};
  return statvfs(folder, &space) == 0 && space.f_bavail * space.f_frsize >= kRoomyBytes;
}

// A container's /dev/shm lets no code be mapped.
bool allows_preload(const std::string& folder) {
  struct statvfs mount {};
  return !contains(folder, " ") && statvfs(folder.c_str(), &mount) == 0 &&
         (mount.f_flag & ST_NOEXEC) == 0;
}

std::vector<std::string> possible_parents(bool wants_preload) {
  std::vector<std::string> parents;
  if (is_roomy("/dev/shm")) parents.emplace_back("/dev/shm");
  const char* temporary = std::getenv("TMPDIR");
  // PYTHONPATH cannot hold a colon, and the job may change its working directory.
  if (temporary != nullptr && temporary[0] == '/' && !contains(temporary, ":")) {
    parents.emplace_back(temporary);
  }
  parents.insert(parents.end(), {"/tmp", "/dev/shm", "/var/tmp"});
  if (wants_preload) std::stable_partition(parents.begin(), parents.end(), allows_preload);
  return parents;
}

}  // namespace

HookFolder::HookFolder(const std::map<std::string, std::string>& options, bool wants_preload) {
  std::string first_problem;
  for (const std::string& parent : possible_parents(wants_preload)) {
    remove_abandoned_folders(parent);
    path_ = fmt::format("{}/stoker-{}{}XXXXXX", parent, getpid(), kNameMark);
    bool is_made = false;
    try {
      is_made = mkdtemp(path_.data()) != nullptr;
      if (!is_made) throw system_error(parent);
      fill(options);
      if (wants_preload && allows_preload(parent)) preload_ = write_keep_hook(path_);
      return;
    } catch (const Error& error) {
      if (is_made) remove();
      if (first_problem.empty()) first_problem = error.what();
    }
  }
  throw Error("no temporary folder has room for Stoker's hook (" + first_problem + ")");
}

void HookFolder::fill(const std::map<std::string, std::string>& options) {
  make_folders(rings_path());
  std::string lines;
  for (const auto& [name, value] : options)
    lines.append(name).append("=").append(value).append(1, '\0');
  write_new_file(path_ + "/options", lines);
  for (const auto& [name, text] : kHookFiles) {
    const char* package = name == "sitecustomize.py" ? "" : "_stoker_hook/";
    const std::string path = fmt::format("{}/{}{}", path_, package, name);
    make_folders(path.substr(0, path.rfind('/')));
    write_new_file(path, text);
  }
  // The job's later processes need their settings, even if the recorder has gone.
  in_use_ = Fd(open((path_ + "/options").c_str(), O_RDWR | O_CLOEXEC));
  flock(in_use_.get(), LOCK_EX | LOCK_NB);
}

Fd HookFolder::take_recorder_lock() const {
  const std::string path = path_ + "/recorder.lock";
  Fd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) throw system_error(path);
  return lock;
}

void HookFolder::remove() const { remove_folder(path_); }

}  // namespace stoker::launch
