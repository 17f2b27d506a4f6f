#include "base/text.h"

#include <algorithm>
#include <array>

namespace stoker {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

// Takes one character off the front of `text`, or one byte if it is not valid UTF-8.
std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return std::nullopt;
  const std::size_t following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  if (text.size() < following) return std::nullopt;
  char32_t value = lead & (0x3F >> following);
  for (const char byte : text.substr(0, following)) {
    if (!is_continuation(byte)) return std::nullopt;
    value = value << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 4> kSmallest = {0, 0x80, 0x800, 0x10000};
  if (value < kSmallest[following]) return std::nullopt;
  text.remove_prefix(following);
  return value;
}

bool is_control(char32_t value) {
  const bool reorders_text =
      (value >= 0x202A && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069);
  return value < 0x20 || (value >= 0x7F && value < 0xA0) || reorders_text;
}

}  // namespace

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return capitals;
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (std::size_t start; (start = text.find_first_not_of(kSpace)) != std::string_view::npos;) {
    text.remove_prefix(start);
    found.push_back(text.substr(0, text.find_first_of(kSpace)));
    text.remove_prefix(found.back().size());
  }
  return found;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point < 0xE000)) code_point = 0xFFFD;
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80 >> following) | (code_point >> (6 * following)));
  while (following-- > 0)
    text += static_cast<char>(0x80 | ((code_point >> (6 * following)) & 0x3F));
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const char32_t character = take_character(text).value_or(0xFFFD);
    if (character == '\t' || character == '\n') {
      safe += ' ';
    } else {
      append_utf8(safe, is_control(character) ? 0xFFFD : character);
    }
  }
  return safe;
}

std::size_t text_width(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_continuation);
}

std::string shorten(std::string_view text, std::size_t width) {
  if (text_width(text) <= width) return std::string(text);
  std::string_view rest = text;
  for (std::size_t taken = 1; taken < width; ++taken) take_character(rest);
  return std::string(text.substr(0, text.size() - rest.size())) + "…";
}

std::string shell_quote(std::string_view word) {
  const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=/.,:@%").find(c) != std::string_view::npos;
  });
  if (plain) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace stoker
