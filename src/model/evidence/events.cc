#include "model/evidence/events.h"

#include "base/text.h"

namespace stoker::model {

std::string Note::text(std::string_view name) const {
  const auto field = fields.find(name);
  return field == fields.end() ? "" : field->second;
}

std::optional<std::int64_t> Note::integer(std::string_view name) const {
  return parse_integer<std::int64_t>(text(name));
}

std::optional<Frame> Note::place() const {
  const std::optional<int> line = parse_integer<int>(text("line"));
  if (!line) return std::nullopt;
  return Frame{text("file"), *line, text("function")};
}

Note Note::decode(Nanos time, std::string_view bytes) {
  const std::vector<std::string_view> parts = split(bytes, '\0');
  Note note{time, std::string(parts.front())};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::size_t equals = parts[i].find('=');
    if (equals == std::string_view::npos) continue;
    note.fields.emplace(parts[i].substr(0, equals), parts[i].substr(equals + 1));
  }
  return note;
}

std::string Note::encode() const {
  std::string bytes = topic;
  for (const auto& [name, value] : fields) bytes.append(1, '\0').append(name + "=").append(value);
  return bytes;
}

}  // namespace stoker::model
