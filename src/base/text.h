#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string in_capitals(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view file_name(std::string_view path);

// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
// Splits at runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

template <typename Integer = long long>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void append_utf8(std::string& text, char32_t code_point);

// Replaces control characters and broken UTF-8, so that the text cannot drive a terminal.
std::string printable(std::string_view text);

// Counts characters, not bytes.
std::size_t text_width(std::string_view text);
std::string shorten(std::string_view text, std::size_t width);

std::string shell_quote(std::string_view word);

}  // namespace stoker
