#include "tune/overlay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace stoker::tune {
namespace {

constexpr int kRecursive = 0x8000;  // AT_RECURSIVE, which glibc has only from 2.31.

constexpr std::size_t kMostOverlays = 256;
constexpr const char* kSharedMemory = "/dev/shm";

// By number, since <sys/mount.h> and <linux/mount.h> clash in some versions of glibc.
bool mount_at(const std::string& path, const char* type, unsigned long flags,
              const std::string& options) {
  return syscall(SYS_mount, type, path.c_str(), type, flags, options.c_str()) == 0;
}

bool set_read_only(const char* path, bool read_only, int flags) {
  mount_attr change{};
  (read_only ? change.attr_set : change.attr_clr) = MOUNT_ATTR_RDONLY;
  return syscall(__NR_mount_setattr, AT_FDCWD, path, flags, &change, sizeof change) == 0;
}

Fd clone_mounts(const std::string& path) {
  return Fd(syscall(__NR_open_tree, AT_FDCWD, path.c_str(),
                    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | kRecursive));
}

bool attach_mounts(const Fd& tree, const std::string& path) {
  return syscall(__NR_move_mount, tree.get(), "", AT_FDCWD, path.c_str(),
                 MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

Fd open_folder(const std::string& path) {
  return Fd(open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::string path_of(const Fd& folder) { return fmt::format("/proc/self/fd/{}", folder.get()); }

std::string real_path(const char* path) {
  char* real = path == nullptr ? nullptr : realpath(path, nullptr);
  std::string text = real == nullptr ? "" : real;
  std::free(real);
  return text;
}

// Returns whether that took a user namespace.
bool unshare_mounts() {
  if (unshare(CLONE_NEWNS) == 0) return false;
  const std::pair<const char*, std::string> maps[] = {
      {"/proc/self/setgroups", "deny"},
      {"/proc/self/uid_map", fmt::format("{0} {0} 1", geteuid())},
      {"/proc/self/gid_map", fmt::format("{0} {0} 1", getegid())}};
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) throw system_error("no user namespace");
  for (const auto& [path, text] : maps) {
    if (!write_all(Fd(open(path, O_WRONLY | O_CLOEXEC)).get(), text)) throw system_error(path);
  }
  return true;
}

std::set<std::string> mount_points() {
  const std::string table = read_file("/proc/self/mountinfo").value_or("");
  std::set<std::string> points;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 5) continue;
    std::string point;
    for (std::string_view rest = fields[4]; !rest.empty();) {
      const auto octal = rest[0] == '\\' ? parse_integer<int>(rest.substr(1, 3), 8) : std::nullopt;
      point += octal ? static_cast<char>(*octal) : rest[0];
      rest.remove_prefix(octal ? std::min<std::size_t>(4, rest.size()) : 1);
    }
    points.insert(point);
  }
  return points;
}

// What lies at a path before any overlay hides it.
struct Layer {
  Fd folder;  // To be covered.
  Fd mounts;  // To be put back, if an overlay further up hides them.
};

class Coverer {
 public:
  explicit Coverer(bool rootless) : rootless_(rootless), mounts_(mount_points()) {}

  // Without privilege, the kernel refuses to cover a folder that has mounts below it.
  void plan(const std::string& path) {
    // These hold devices and sockets, which an overlay would cut off.
    if (path == "/proc" || path == "/sys" || path == "/dev" || path == "/run") return;
    if (layers_.size() >= kMostOverlays || path.empty()) return;
    Fd folder = open_folder(path);
    if (!folder) return;
    const std::string prefix = path == "/" ? path : path + "/";
    std::vector<std::string> below;
    std::copy_if(mounts_.begin(), mounts_.end(), std::back_inserter(below),
                 [&](const std::string& point) { return point.starts_with(prefix); });
    if (path == "/" || (rootless_ && !below.empty())) {
      for (const std::string& name : list_folder(path)) plan(prefix + name);
      return;
    }
    layers_[path].folder = std::move(folder);
    for (const std::string& point : below) {
      if (layers_[point].mounts) continue;
      layers_[point].mounts = clone_mounts(point);
      plan(point);
    }
  }

  // Parents come first. A folder that cannot be covered stays read-only.
  std::set<std::string> cover(const Fd& store, const Fd& shared_memory_store) {
    std::set<std::string> covered;
    for (const auto& [path, layer] : layers_) {
      if (layer.mounts) attach_mounts(layer.mounts, path);
      if (layer.folder &&
          cover(path, layer.folder, path == kSharedMemory ? shared_memory_store : store))
        covered.insert(path);
    }
    return covered;
  }

 private:
  bool cover(const std::string& path, const Fd& lower, const Fd& store) const {
    const std::string upper = fmt::format("{}/{}", path_of(store), lower.get());
    struct stat status {};
    if (fstat(lower.get(), &status) != 0 || mkdir(upper.c_str(), 0700) != 0 ||
        mkdir((upper + "-work").c_str(), 0700) != 0) {
      return false;
    }
    // The upper folder's owner and mode become those of the covered one.
    const bool keeps_owner = chown(upper.c_str(), status.st_uid, status.st_gid) == 0;
    chmod(upper.c_str(), (status.st_mode & 07777) | (keeps_owner ? 0 : S_IRWXU));
    const std::string options =
        fmt::format("lowerdir={},upperdir={},workdir={}-work", path_of(lower), upper, upper);
    return mount_at(path, "overlay", 0,
                    options + (rootless_ ? ",userxattr" : ",redirect_dir=on")) ||
           mount_at(path, "overlay", 0, options);
  }

  bool rootless_;
  std::set<std::string> mounts_;
  std::map<std::string, Layer> layers_;
};

Fd make_store(const std::string& path, const std::string& size) {
  if (!mount_at(path, "tmpfs", 0, "mode=0700,size=" + size)) throw system_error("no tmpfs");
  return open_folder(path);
}

}  // namespace

void enter_overlay(const std::string& kept) {
  const std::string working = real_path(".");
  const bool rootless = unshare_mounts();
  if (!mount_at("/", nullptr, MS_REC | MS_PRIVATE, "")) throw system_error("no private mounts");
  make_folders(kept + "/overlay");
  make_folders(kept + "/overlay-shm");
  const Fd kept_mount = clone_mounts(kept);
  if (!kept_mount || !set_read_only("/", true, kRecursive))
    throw system_error("no read-only mounts");
  // CUDA names its threads there, and fails if it cannot.
  set_read_only("/proc", false, 0);

  // The job's own folders get overlays of their own: without privilege, nothing can be written
  // below a folder of another owner.
  Coverer coverer(rootless);
  for (const char* path : {kSharedMemory, ".", "/tmp"}) coverer.plan(real_path(path));
  for (const char* name : {"HOME", "TMPDIR"}) coverer.plan(real_path(std::getenv(name)));
  coverer.plan("/");

  // A trial must not find more room for its batches than the real job would.
  struct statvfs shared {};
  statvfs(kSharedMemory, &shared);
  const Fd store = make_store(kept + "/overlay", "25%");
  const Fd shared_store =
      make_store(kept + "/overlay-shm", std::to_string(shared.f_bavail * shared.f_frsize));
  if (!coverer.cover(store, shared_store).contains(real_path(kSharedMemory)))
    throw Error("no overlay file system");
  if (!attach_mounts(kept_mount, kept)) throw system_error(kept);
  // The old working directory lies under the overlay.
  if (chdir(working.c_str()) != 0) throw system_error(working);
}

}  // namespace stoker::tune
