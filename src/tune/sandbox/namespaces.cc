#include "tune/sandbox/namespaces.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

namespace stoker::tune {
namespace {

constexpr int kRecursive = 0x8000;  // AT_RECURSIVE, which glibc has only from 2.31.

void enter_user_namespace(int others) {
  const std::pair<const char*, std::string> maps[] = {
      {"/proc/self/setgroups", "deny"},
      {"/proc/self/uid_map", fmt::format("{0} {0} 1", geteuid())},
      {"/proc/self/gid_map", fmt::format("{0} {0} 1", getegid())}};
  if (unshare(CLONE_NEWUSER | others) != 0) throw system_error("no user namespace");
  for (const auto& [path, text] : maps) {
    if (!write_all(Fd(open(path, O_WRONLY | O_CLOEXEC)).get(), text)) throw system_error(path);
  }
}

}  // namespace

bool enter_namespaces(int others) {
  const bool rootless = unshare(CLONE_NEWNS | others) != 0;
  if (rootless) enter_user_namespace(CLONE_NEWNS | others);
  // What an automounter mounts still comes in, and nothing goes out.
  if (!mount_at("/", nullptr, MS_REC | MS_SLAVE, "")) throw system_error("no private mounts");
  return rootless;
}

// By number, since <sys/mount.h> and <linux/mount.h> clash in some versions of glibc.
bool mount_at(const std::string& path, const char* type, unsigned long flags,
              const std::string& options) {
  return syscall(SYS_mount, type, path.c_str(), type, flags, options.c_str()) == 0;
}

Fd clone_mounts(const std::string& path) {
  return Fd(syscall(__NR_open_tree, AT_FDCWD, path.c_str(),
                    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | kRecursive));
}

bool attach_mounts(const Fd& tree, const std::string& path) {
  return syscall(__NR_move_mount, tree.get(), "", AT_FDCWD, path.c_str(),
                 MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) == 0;
}

bool set_read_only(const char* path, bool read_only, bool with_mounts_below) {
  // A mount that came in later would be writable.
  mount_attr change{.propagation = MS_PRIVATE};
  (read_only ? change.attr_set : change.attr_clr) = MOUNT_ATTR_RDONLY;
  return syscall(__NR_mount_setattr, AT_FDCWD, path, with_mounts_below ? kRecursive : 0, &change,
                 sizeof change) == 0;
}

}  // namespace stoker::tune
