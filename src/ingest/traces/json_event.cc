#include "ingest/traces/json_event.h"

#include <simdjson.h>

#include <cmath>

#include "base/text.h"
#include "ingest/traces/json_splitter.h"

namespace stoker::ingest {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(JsonSplitter::kPadding >= simdjson::SIMDJSON_PADDING);

// Ids and times may be numbers or strings.
std::string_view text_of(ondemand::value value) {
  std::string_view text;
  const std::string_view token = value.raw_json_token();
  if (!token.starts_with('"')) return trim(token);
  return value.get_string().get(text) == simdjson::SUCCESS ? text : token;
}

std::string_view list_of(ondemand::value value) {
  ondemand::array list;
  std::string_view json;
  if (value.get_array().get(list) != simdjson::SUCCESS) return "";
  return list.raw_json().get(json) == simdjson::SUCCESS ? json : "";
}

// Calls `visit(key, value)` until it returns false. False if the object is malformed.
template <typename Visit>
bool for_each_member(simdjson::simdjson_result<ondemand::object> found, const Visit& visit) {
  if (found.error() != simdjson::SUCCESS) return false;
  ondemand::object object = found.value_unsafe();
  for (auto member : object) {
    ondemand::field field;
    if (std::move(member).get(field) != simdjson::SUCCESS) return false;
    if (!visit(field.key(), field.value())) break;
  }
  return true;
}

template <std::size_t kSize>
bool is(ondemand::raw_json_string key, const char (&name)[kSize]) {
  return std::memcmp(key.raw(), name, kSize - 1) == 0 && key.raw()[kSize - 1] == '"';
}

void read_argument(ondemand::raw_json_string key, ondemand::value value, TraceEvent& event) {
  if (is(key, "correlation") || is(key, "correlation_id")) {
    event.correlation = parse_integer(text_of(value)).value_or(0);
  } else if (is(key, "device")) {
    event.device = parse_integer<int>(text_of(value));
  } else if (is(key, "bytes")) {
    event.bytes = std::max(parse_integer(text_of(value)).value_or(0), 0LL);
  } else if (is(key, "name")) {
    event.label = text_of(value);
  } else if (is(key, "long_name")) {
    event.long_name = text_of(value);
  } else if (is(key, "Call stack")) {
    event.call_stack = text_of(value);
  } else if (is(key, "memcpy_details")) {
    event.copy_details = text_of(value);
  } else if (is(key, "Input Dims") || is(key, "Input dims")) {
    event.shapes = list_of(value);
  } else if (is(key, "Input type")) {
    event.types = list_of(value);
  } else if (is(key, "Sequence number")) {
    event.sequence = parse_integer<std::uint32_t>(text_of(value)).value_or(-1) + 1;
  } else if (is(key, "step_num")) {
    event.has_step_number = true;
  }
}

std::optional<TraceEvent> read_event(ondemand::document& document) {
  TraceEvent event;
  std::optional<Nanos> start;
  std::optional<Nanos> duration = 0;
  const bool whole = for_each_member(document.get_object(), [&](auto key, ondemand::value value) {
    if (is(key, "ph")) {
      event.phase = text_of(value);
      return event.phase == "X" || event.phase == "M";
    }
    if (is(key, "cat")) event.category = text_of(value);
    if (is(key, "name")) event.name = text_of(value);
    if (is(key, "pid")) event.process = text_of(value);
    if (is(key, "tid")) event.thread = text_of(value);
    if (is(key, "ts")) start = parse_microseconds(text_of(value));
    if (is(key, "dur")) duration = parse_microseconds(text_of(value));
    if (is(key, "args") && value.raw_json_token().starts_with('{')) {
      // The rest of an event cannot be read past an error, and its times have usually come by now.
      return for_each_member(value.get_object(), [&](auto name, ondemand::value argument) {
        read_argument(name, argument, event);
        return true;
      });
    }
    return true;
  });
  if (event.phase != "X") return whole ? std::optional(event) : std::nullopt;
  const auto time = start && duration ? event_time(*start, *duration) : std::nullopt;
  if (!whole || !time) return std::nullopt;
  event.time = *time;
  return event;
}

}  // namespace

std::optional<Nanos> parse_microseconds(std::string_view text) {
  if (text.find_first_of("eE-") != std::string_view::npos) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool valid = error == std::errc() && end == text.data() + text.size() &&
                       std::abs(value) * kMicrosecond < static_cast<double>(kLatestTime);
    return valid ? std::optional<Nanos>(std::llround(value * kMicrosecond)) : std::nullopt;
  }
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::optional<Nanos> whole = parse_integer<Nanos>(text.substr(0, point));
  if (!whole || *whole > kLatestTime / kMicrosecond) return std::nullopt;
  Nanos tenths = 0;
  Nanos weight = kMicrosecond;
  for (std::size_t i = point + 1; i < text.size(); ++i, weight /= 10) {
    if (text[i] < '0' || text[i] > '9') return std::nullopt;
    tenths += (text[i] - '0') * weight;
  }
  return *whole * kMicrosecond + (tenths + 5) / 10;
}

struct JsonEventParser::State {
  ondemand::parser parser;
  ondemand::document document;
  std::string mended;

  // Profilers copy names as they find them, with control characters and broken UTF-8.
  bool open(std::string_view json) {
    if (open_padded(json)) return true;
    mended = json;
    for (char& c : mended) {
      const auto byte = static_cast<unsigned char>(c);
      c = byte < ' ' ? ' ' : byte > 0x7f ? '?' : c;
    }
    mended.append(JsonSplitter::kPadding, ' ');
    return open_padded({mended.data(), json.size()});
  }

  bool open_padded(std::string_view json) {
    return parser.iterate(json, json.size() + JsonSplitter::kPadding).get(document) ==
           simdjson::SUCCESS;
  }
};

JsonEventParser::JsonEventParser() : state_(std::make_unique<State>()) {}
JsonEventParser::~JsonEventParser() = default;

std::optional<TraceEvent> JsonEventParser::event(std::string_view json) {
  return state_->open(json) ? read_event(state_->document) : std::nullopt;
}

std::optional<int> JsonEventParser::integer_member(std::string_view json, std::string_view name) {
  std::optional<int> found;
  if (!state_->open(json)) return found;
  for_each_member(state_->document.get_object(), [&](auto key, ondemand::value value) {
    if (key.unsafe_is_equal(name)) found = parse_integer<int>(text_of(value));
    return !found;
  });
  return found;
}

std::map<int, std::string> JsonEventParser::device_names(std::string_view json) {
  std::map<int, std::string> names;
  ondemand::array devices;
  if (!state_->open(json) || state_->document.get_array().get(devices) != simdjson::SUCCESS)
    return names;
  for (auto device : devices) {
    int id = 0;
    const bool whole = for_each_member(device.get_object(), [&](auto key, ondemand::value value) {
      if (is(key, "id")) id = parse_integer<int>(text_of(value)).value_or(0);
      if (is(key, "name")) names[id] = text_of(value);
      return true;
    });
    if (!whole) break;
  }
  return names;
}

}  // namespace stoker::ingest
