#include "report/words/sentence.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <utility>

#include "base/overloaded.h"
#include "base/text.h"
#include "base/units.h"
#include "model/evidence/source.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using namespace model;

std::string short_place(const Frame& frame) {
  return fmt::format("{}:{}", file_name(frame.file), frame.line);
}

std::string place_in_words(const Place& place) {
  std::string user = place.user ? short_place(*place.user) : "";
  if (!place.library) return user;
  const Frame& frame = *place.library;
  return fmt::format("{}{}{}{} ({})", user, place.user ? ", in " : "", import_path(frame.file),
                     frame.line > 0 ? fmt::format(":{}", frame.line) : "", frame.function);
}

std::string value_in_words(const Value& value) {
  return std::visit(
      Overloaded{
          [](std::int64_t number) { return std::to_string(number); },
          [](double number) { return format_number(number); },
          [](const std::string& text) { return text; }, [](Ms ms) { return format_ms(ms.value); },
          [](Seconds seconds) { return format_duration(seconds.value); },
          [](Share share) { return format_percent(share.value); },
          [](Bytes bytes) { return format_bytes(bytes.value); },
          [](Cores cores) { return fmt::format("{:.1f}", cores.value); },
          [](Gibibytes bytes) { return fmt::format("{:.2f} GiB", bytes.value / (1 << 30)); },
          [](UnixTime time) {
            return fmt::format("{:%F %R} UTC", fmt::gmtime(static_cast<std::time_t>(time.value)));
          },
          [](Cause cause) { return std::string(name_of(cause)); },
          [](Bucket bucket) { return std::string(name_of(bucket)); },
          [](const Ranks& ranks) { return name_ranks(ranks.sorted); },
          [](const Place& place) { return place_in_words(place); },
          [](const Location& where) {
            return std::string(trim(short_place(where.frame) + "  " + where.text));
          },
          [](const auto&) { return std::string(); }},
      value.held);
}

class Filler {
 public:
  Filler(std::string_view sentence, std::span<const Value> values)
      : rest_(sentence), values_(values) {}

  // Up to `end`, which it passes. `is_whole` is cleared if a value had no words.
  std::string until(char end, bool& is_whole) {
    std::string text;
    for (char c = take(); c != end && c != '\0'; c = take()) {
      if (c == '[') {
        bool has_all = true;
        const std::string part = until(']', has_all);
        text += has_all ? part : "";
      } else if (c == '<' || c == '{') {
        const std::string_view inside = take_up_to(c == '<' ? '>' : '}');
        const Value value = values_.empty() ? Value() : values_.front();
        values_ = values_.subspan(values_.empty() ? 0 : 1);
        const std::string words = c == '<' ? list(inside, value) : slot(inside, value);
        is_whole &= !words.empty();
        text += words;
      } else {
        text += c == '\\' ? take() : c;
      }
    }
    return text;
  }

 private:
  char take() {
    if (rest_.empty()) return '\0';
    return std::exchange(rest_, rest_.substr(1)).front();
  }

  std::string_view take_up_to(char end) {
    const std::string_view inside = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(std::min(inside.size() + 1, rest_.size()));
    return inside;
  }

  static std::string slot(std::string_view inside, const Value& value) {
    const auto* number = std::get_if<std::int64_t>(&value.held);
    if (inside.empty()) return value_in_words(value);
    if (inside == "'") return shell_quote(value_in_words(value));
    if (number == nullptr) return "";
    return contains(inside, "|") ? std::string(split(inside, '|').at(*number))
                                 : count_of(*number, inside);
  }

  static std::string list(std::string_view inside, const Value& value) {
    std::vector<std::string> parts;
    if (const auto* elements = std::get_if<Values>(&value.held)) {
      for (const Value& element : *elements) {
        const auto* several = std::get_if<Values>(&element.held);
        parts.push_back(fill(inside, several != nullptr ? *several : Values(1, element)));
      }
    }
    return join(parts, inside.starts_with('\n') ? "" : ", ");
  }

  std::string_view rest_;
  std::span<const Value> values_;
};

}  // namespace

std::string fill(std::string_view sentence, const Values& values) {
  bool is_whole = true;
  return Filler(sentence, values).until('\0', is_whole);
}

}  // namespace stoker::report
