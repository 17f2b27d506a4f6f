#include "probe/storage.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "probe/procfs.h"
#include "probe/python/remote_memory.h"

namespace stoker::probe {
namespace {

// The kernel writes a space as \040.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto code = text[i] == '\\' ? parse_integer<int>(text.substr(i + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[i];
    if (code) i += 3;
  }
  return plain;
}

std::string path_in_memory(int pid, python::Address address) {
  const python::RemoteMemory memory(pid);
  std::string path;
  for (std::optional<char> c;
       path.size() < 512 && (c = memory.read<char>(address++)).value_or(0) != 0;)
    path += c.value_or(0);
  if (path.empty() || path.starts_with('/')) return path;
  return read_link(process_folder("", pid) + "/cwd") + "/" + path;
}

// A page fault names no file, so the largest mapped one that is no program is taken.
std::string largest_mapped_file(int pid) {
  const std::string maps = read_file(process_folder("", pid) + "/maps").value_or("");
  std::pair<std::uint64_t, std::string_view> largest;
  for (const std::string_view line : split(maps, '\n')) {
    const std::size_t slash = line.find('/');
    if (slash == std::string_view::npos || contains(line, ".so") || contains(line, " /dev/") ||
        contains(line, " /usr/"))
      continue;
    const std::vector<std::string_view> ends = split(words(line).front(), '-');
    const auto address = [](std::string_view text) {
      return parse_integer<std::uint64_t>(text, 16).value_or(0);
    };
    if (!contains(file_name(line), "python"))
      largest =
          std::max(largest, {address(ends.back()) - address(ends.front()), line.substr(slash)});
  }
  return std::string(largest.second);
}

}  // namespace

std::optional<Mount> mount_of(std::string_view mountinfo, std::string_view path) {
  std::optional<Mount> found;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = words(line);
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (fields.size() < 5 || fields.end() - dash < 3) continue;
    std::string point = unescaped(fields[4]);
    const bool holds = point == "/" || path == point || path.starts_with(point + "/");
    if (holds && (!found || point.size() >= found->point.size()))
      found = {std::move(point), std::string(dash[1]), unescaped(dash[2])};
  }
  return found;
}

std::string file_awaited_by(int pid, int thread) {
  const std::string folder = process_folder("", pid);
  const std::string call =
      read_file(fmt::format("{}/task/{}/syscall", folder, thread)).value_or("");
  const std::vector<std::string_view> parts = words(call);
  if (parts.size() < 3) return "";
  const auto argument = [&](int index) {
    return parse_integer<std::uint64_t>(
               parts[index].substr(std::min<std::size_t>(2, parts[index].size())), 16)
        .value_or(0);
  };
  switch (parse_integer(parts[0]).value_or(-2)) {
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_getdents64: return read_link(fmt::format("{}/fd/{}", folder, argument(1)));
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx: return path_in_memory(pid, argument(2));
    case -1: return largest_mapped_file(pid);
    default: return "";
  }
}

}  // namespace stoker::probe
