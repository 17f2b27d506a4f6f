#include "tune/sandbox/overlay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "tune/sandbox/namespaces.h"
#include "tune/sandbox/place.h"
#include "tune/sandbox/socket_tables.h"

namespace stoker::tune {
namespace {

constexpr std::size_t kMostOverlays = 256;
constexpr const char* kSharedMemory = "/dev/shm";

Fd open_folder(const std::string& path) {
  return Fd(open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::string path_of(const Fd& folder) { return fmt::format("/proc/self/fd/{}", folder.get()); }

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

  bool has_planned(const std::string& path) const { return layers_.contains(path); }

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

// An overlay cuts off the sockets below it.
std::map<std::string, Fd> clone_sockets() {
  std::map<std::string, Fd> sockets;
  for (const UnixSocket& each : named_unix_sockets("/proc/self/net")) {
    struct stat status {};
    if (each.name.starts_with('/') && stat(each.name.c_str(), &status) == 0 &&
        S_ISSOCK(status.st_mode))
      sockets[each.name] = clone_mounts(each.name);
  }
  return sockets;
}

}  // namespace

void enter_overlay(const Confinement& confinement, bool rootless, const std::string& kept) {
  const std::string working = real_path(".");
  const bool was_writable = access(".", W_OK) == 0;
  make_folders(kept + "/overlay");
  make_folders(kept + "/overlay-shm");
  const Fd kept_mount = clone_mounts(kept);
  if (!kept_mount || !set_read_only("/", true, true)) throw system_error("no read-only mounts");
  // CUDA names its threads there, and fails if it cannot.
  set_read_only("/proc", false, false);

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
  std::map<std::string, Fd> sockets;
  if (!confinement.closes_network) sockets = clone_sockets();
  const std::set<std::string> covered = coverer.cover(store, shared_store);
  if (!covered.contains(real_path(kSharedMemory))) throw Error("no overlay file system");
  if (confinement.must_cover_job && was_writable && coverer.has_planned(working) &&
      !covered.contains(working)) {
    throw Error("no overlay on the file system of " + working);
  }
  for (const auto& [path, socket] : sockets) attach_mounts(socket, path);
  if (!attach_mounts(kept_mount, kept)) throw system_error(kept);
  // The old working directory lies under the overlay.
  if (chdir(working.c_str()) != 0) throw system_error(working);
}

}  // namespace stoker::tune
