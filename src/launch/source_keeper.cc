#include "launch/source_keeper.h"

#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "probe/procfs.h"

namespace stoker::launch {
namespace {

constexpr std::size_t kLargestFileBytes = 1 << 20;
constexpr std::size_t kMostBytesHeld = 4 << 20;
constexpr std::size_t kLongestLine = 400;

// Python accepts a byte-order mark and all three line endings.
std::string normalised(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  return plain;
}

std::vector<std::string> lines_in(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace

void SourceKeeper::keep(const model::Frame& frame, int pid) {
  const std::vector<std::string>& lines = lines_of(frame.file, pid);
  if (frame.line < 1 || frame.line > std::ssize(lines)) return;
  run_.sources[frame.file].text[frame.line] = shorten(trim(lines[frame.line - 1]), kLongestLine);
}

void SourceKeeper::keep_new_frames(int pid) {
  const auto& frames = run_.stacks.frames();
  for (; frames_seen_ < frames.size(); ++frames_seen_) keep(frames[frames_seen_], pid);
}

const std::vector<std::string>& SourceKeeper::lines_of(const std::string& file, int pid) {
  const auto [entry, added] = files_.try_emplace(file);
  if (!added || !model::is_user_file(file) || !model::is_python_file(file) ||
      bytes_held_ > kMostBytesHeld)
    return entry->second;
  const std::string path =
      file.starts_with('/') ? file : probe::process_folder("", pid) + "/cwd/" + file;
  std::optional<std::string> bytes = read_file(path, kLargestFileBytes);
  if (!bytes && !cells_folder_.empty())
    bytes = read_file((cells_folder_ + "/").append(file_name(file)), kLargestFileBytes);
  if (bytes && !contains(*bytes, {"\0", 1})) {
    const std::string text = normalised(*bytes);
    bytes_held_ += text.size();
    run_.sources[file].code = lines_in(model::strip_literals(text));
    entry->second = lines_in(mask_python(text));
  }
  return entry->second;
}

}  // namespace stoker::launch
