#include "ingest/file_kind.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::ingest {
namespace {

// Logs on NFS can hold runs of zeros, and any log a few stray bytes.
bool is_text(std::string_view head) {
  if (head.starts_with("\xFF\xFE")) return true;
  const auto zeros = std::count(head.begin(), head.end(), '\0');
  const auto controls = std::count_if(head.begin(), head.end(), [](unsigned char c) {
    return (c > 0 && c < '\a') || (c > '\r' && c < ' ' && c != '\x1b');
  });
  const auto others = std::ssize(head) - zeros;
  return others > 0 && controls * 50 < others && !contains(head.substr(0, 16), {"\0", 1});
}

}  // namespace

FileKind kind_of(std::string_view head) {
  // The tag and length of the first plane, an optional id, and the plane's name.
  static const Pattern plane(
      R"((?s)^\x0a[\x80-\xff]{0,9}[\x00-\x7f](\x08[\x80-\xff]{0,9}[\x00-\x7f])?\x12.(/host:|/device:|Task Env))");
  static const Pattern json(R"(^(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*(\[|\]|\{\s*["}])))");
  static const Pattern trace_keys(R"re("(traceEvents|schemaVersion|ph)"\s*:)re");
  static const Pattern dump_keys(R"re("(pg_config|pg_status|collective_seq_id)"\s*:)re");
  static const Pattern json_lines(R"(^[^\n]*[\]}]\r?\n\S)");

  if (head.empty()) return FileKind::Empty;
  if (head.starts_with("SQLite format 3")) return FileKind::Database;
  if (plane.found_in(head.substr(0, 64))) return FileKind::XPlane;
  if (head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5)
    return FileKind::FlightDump;
  if (json.found_in(head)) {
    if (trace_keys.found_in(head)) return FileKind::JsonTrace;
    if (dump_keys.found_in(head)) return FileKind::FlightDump;
    if (!json_lines.found_in(head)) return FileKind::JsonTrace;
  }
  static const Pattern markup(R"((?i)^\s*<(!doctype|html|\?xml|svg))");
  return is_text(head) && !markup.found_in(head) ? FileKind::Text : FileKind::Unknown;
}

}  // namespace stoker::ingest
