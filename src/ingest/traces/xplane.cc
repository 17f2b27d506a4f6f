#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>

#include "base/text.h"
#include "ingest/traces/readers.h"
#include "ingest/traces/xla_lane.h"

// Field numbers are those of xplane.proto, in OpenXLA's profiler.
namespace stoker::ingest {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::uint64_t kLargestPlaneBytes = 1 << 30;
constexpr std::int64_t kPicosPerNano = 1000;

// One message's fields by number: enough for the small messages of this format.
struct Fields {
  static constexpr std::size_t kCount = 12;
  std::array<std::int64_t, kCount> numbers{};
  std::array<std::string_view, kCount> texts{};

  // Calls `repeated(number, bytes)` for every field that has a length.
  template <typename Visit>
  Fields(std::string_view message, const Visit& repeated) {
    for (pbf_reader reader(message.data(), message.size()); reader.next();) {
      const std::size_t number = reader.tag();
      if (number < kCount && reader.wire_type() == pbf_wire_type::varint) {
        numbers[number] = reader.get_int64();
      } else if (number < kCount && reader.wire_type() == pbf_wire_type::length_delimited) {
        const protozero::data_view bytes = reader.get_view();
        texts[number] = {bytes.data(), bytes.size()};
        repeated(number, texts[number]);
      } else {
        reader.skip();
      }
    }
  }
  explicit Fields(std::string_view message) : Fields(message, [](auto...) {}) {}
};

class PlaneReader {
 public:
  PlaneReader(TraceBuilder& builder, std::string_view bytes) : builder_(builder) {
    constexpr int kName = 2, kLines = 3, kEventNames = 4, kStatNames = 5;
    name_ = Fields(bytes, [&](std::size_t number, std::string_view field) {
              if (number == kLines) lines_.push_back(field);
              if (number != kEventNames && number != kStatNames) return;
              const Fields entry(field);
              (number == kEventNames ? event_names_ : stat_names_)[entry.numbers[1]] =
                  Fields(entry.texts[2]).texts[kName];
            }).texts[kName];
  }

  void read() {
    constexpr int kId = 1, kName = 2, kTimestamp = 3, kEvents = 4;
    if (name_.starts_with("/device:TPU:0") && !lines_.empty())
      builder_.trace().warnings.emplace_back("TPU planes are not read");
    for (const std::string_view bytes : lines_) {
      const Fields line(bytes);
      XlaLane lane(builder_, name_, line.texts[kName], std::to_string(line.numbers[kId]));
      if (!lane.is_wanted() || !event_time(line.numbers[kTimestamp], 0)) continue;
      const Fields events(bytes, [&](std::size_t number, std::string_view field) {
        if (number == kEvents) read_event(field, line.numbers[kTimestamp], lane);
      });
    }
  }

 private:
  static std::string_view name_in(const std::unordered_map<std::int64_t, std::string_view>& names,
                                  std::int64_t id) {
    const auto found = names.find(id);
    return found == names.end() ? "" : found->second;
  }

  void read_event(std::string_view bytes, Nanos line_start, XlaLane& lane) const {
    constexpr int kMetadata = 1, kOffset = 2, kDuration = 3, kStats = 4;
    TraceEvent event;
    const Fields fields(bytes, [&](std::size_t number, std::string_view field) {
      if (number == kStats) read_stat(Fields(field), event);
    });
    event.name = name_in(event_names_, fields.numbers[kMetadata]);
    const auto time = event_time(line_start + fields.numbers[kOffset] / kPicosPerNano,
                                 fields.numbers[kDuration] / kPicosPerNano);
    if (!time) return;
    event.time = *time;
    lane.add(event);
  }

  void read_stat(const Fields& stat, TraceEvent& event) const {
    constexpr int kMetadata = 1, kUnsigned = 3, kSigned = 4, kText = 5, kReference = 7;
    const std::string_view name = name_in(stat_names_, stat.numbers[kMetadata]);
    if (name == "correlation_id")
      event.correlation = stat.numbers[kUnsigned] | stat.numbers[kSigned];
    if (name == "step_num") event.has_step_number = true;
    if (name == "memcpy_details") {
      event.copy_details = stat.texts[kText].empty()
                               ? name_in(stat_names_, stat.numbers[kReference])
                               : stat.texts[kText];
    }
  }

  TraceBuilder& builder_;
  std::string_view name_;
  std::vector<std::string_view> lines_;
  std::unordered_map<std::int64_t, std::string_view> event_names_;
  std::unordered_map<std::int64_t, std::string_view> stat_names_;
};

std::optional<std::uint64_t> read_varint(ByteStream& stream) {
  std::uint64_t value = 0;
  char byte = 0;
  for (int shift = 0; shift < 64 && stream.read(&byte, 1) == 1; shift += 7) {
    value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    if ((byte & 0x80) == 0) return value;
  }
  return std::nullopt;
}

// A plane's names follow its events, so one that is cut short is of no use.
bool read_planes(ByteStream& stream, TraceBuilder& builder) {
  constexpr std::uint64_t kPlaneKey = 0x0a;
  std::string bytes;
  while (const std::optional<std::uint64_t> key = read_varint(stream)) {
    const std::optional<std::uint64_t> size = read_varint(stream);
    if (!size || (*key & 7) != static_cast<std::uint64_t>(pbf_wire_type::length_delimited))
      return false;
    if (*size > kLargestPlaneBytes)
      throw Error(stream.path() + ": a plane is larger than 1 GB; profile fewer steps");
    bytes.clear();
    stream.append_to(bytes, *size);
    if (bytes.size() < *size) return false;
    try {
      if (*key == kPlaneKey) PlaneReader(builder, bytes).read();
    } catch (const protozero::exception&) {
      return false;
    }
  }
  return !stream.broke_off();
}

}  // namespace

model::Trace read_xplane(ByteStream& stream, std::size_t most_detailed) {
  TraceBuilder builder(stream.path(), most_detailed);
  const bool whole = read_planes(stream, builder);
  if (builder.is_empty()) {
    throw Error(
        stream.path() +
        (whole ? ": this XPlane profile holds no events"
               : ": the XPlane profile is cut short or damaged before any whole plane of events"));
  }
  builder.trace().is_whole = whole;
  if (!whole) {
    builder.trace().warnings.push_back(stream.path() +
                                       " is cut short or damaged; these are its whole planes only");
  }
  return builder.finish();
}

}  // namespace stoker::ingest
