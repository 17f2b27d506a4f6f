#include "tune/sandbox/place.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "tune/sandbox/process_guard.h"

namespace stoker::tune {
namespace {

constexpr int kMostLinks = 40;  // The kernel's own limit.

// The next name to take is the last.
void push_names(std::vector<std::string>& names, std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (!part->empty() && *part != ".") names.emplace_back(*part);
  }
}

}  // namespace

// Name by name: left to the kernel, absolute links and /proc/self would lead to the gatekeeper's
// own files.
Place find_place(const Call& call, int folder, const std::string& path, LastLink last_link) {
  const std::string root = call.in_proc("root");
  std::vector<std::string> names;
  push_names(names, path);
  if (!path.starts_with('/'))
    push_names(names,
               folder == AT_FDCWD ? "proc/self/cwd" : fmt::format("proc/self/fd/{}", folder));
  Place place{.type = S_IFDIR};
  for (int links = 0; !names.empty();) {
    std::string name = std::move(names.back());
    names.pop_back();
    const std::string parent = place.path;
    if (parent == "/proc") {
      if (name == "self" || name == "thread-self") name = std::to_string(call.thread());
      const std::optional<int> pid = parse_integer<int>(name);
      place.is_in_other_process |= pid && *pid != call.thread() && !is_in_trial(*pid);
    }
    if (name == "..") {
      place.path.erase(std::min(parent.rfind('/'), parent.size()));
      continue;
    }
    place.path.append("/").append(name);
    struct stat status {};
    if (lstat((root + place.path).c_str(), &status) != 0 && errno != ENOENT && errno != ENOTDIR)
      throw system_error(place.path);
    place.type = status.st_mode & S_IFMT;
    if (place.type != S_IFLNK || (names.empty() && last_link == LastLink::Keep)) continue;
    if (++links > kMostLinks) throw Error("too many links");
    const std::string target = read_link(root + place.path);
    push_names(names, target);
    place.path = target.starts_with('/') ? "" : parent;
    place.type = S_IFDIR;
  }
  return place;
}

bool lies_in(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string real_path(const char* path) {
  char* real = path == nullptr ? nullptr : realpath(path, nullptr);
  std::string text = real == nullptr ? "" : real;
  std::free(real);
  return text;
}

}  // namespace stoker::tune
