#include "ingest/file_kind.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::ingest {
namespace {

constexpr std::string_view kNeverInText = "\x01\x02\x03\x04\x05\x06";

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

// Perfetto's trace.proto is a list of packets in field 1, which name the sequence that wrote them.
bool is_perfetto(std::string_view head) {
  constexpr int kPacketsRead = 8;
  constexpr unsigned kSequence = 10;
  constexpr unsigned kTrackDescriptor = 60;
  bool is_known = false;
  try {
    protozero::pbf_reader trace(head.data(), head.size());
    for (int count = 0; count < kPacketsRead && trace.next(); ++count) {
      if (trace.tag() != 1 || trace.wire_type() != protozero::pbf_wire_type::length_delimited)
        return false;
      for (protozero::pbf_reader packet = trace.get_message(); packet.next(); packet.skip())
        is_known |= packet.tag() == kSequence || packet.tag() == kTrackDescriptor;
    }
  } catch (const protozero::end_of_buffer_exception&) {
    return is_known;
  } catch (const protozero::exception&) {
    return false;
  }
  return is_known;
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
  if (is_perfetto(head) && head.find_first_of(kNeverInText) != std::string_view::npos)
    return FileKind::Perfetto;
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
