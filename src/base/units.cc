#include "base/units.h"

#include <fmt/core.h>

#include <cmath>

namespace stoker {

std::string format_ms(double ms) {
  if (ms >= 10'000) return format_duration(ms / 1000);
  return fmt::format("{:.{}f} ms", ms, ms < 0.0995 ? 3 : ms < 0.995 ? 2 : ms < 9.95 ? 1 : 0);
}

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const long long whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} m {} s", whole / 60, whole % 60);
  const long long minutes = (whole + 30) / 60;
  return fmt::format("{} h {} m", minutes / 60, minutes % 60);
}

std::string format_percent(double share) { return fmt::format("{:.0f}%", share * 100); }

std::string format_number(double value) {
  if (std::abs(value) < 10 && value != std::round(value)) return fmt::format("{:.2g}", value);
  std::string digits = fmt::format("{:.0f}", std::abs(value));
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return value < 0 ? "-" + digits : digits;
}

std::string format_bytes(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return format_number(bytes) + " " + unit;
    bytes /= 1000;
  }
  return format_number(bytes) + " TB";
}

std::string name_ranks(const std::vector<int>& sorted) {
  constexpr std::size_t kLongestList = 40;
  std::string list;
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    if (list.size() > kLongestList)
      return fmt::format("ranks {} and {} more", list, sorted.size() - first);
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    if (last == first + 1) last = first;
    list += fmt::format("{}{}", first == 0 ? "" : ", ", sorted[first]);
    if (last > first) list += fmt::format("-{}", sorted[last]);
  }
  return (sorted.size() == 1 ? "rank " : "ranks ") + list;
}

std::string count_of(std::int64_t count, std::string_view noun) {
  const char* ending = count == 1 ? "" : noun.ends_with("ch") || noun.ends_with("s") ? "es" : "s";
  return fmt::format("{} {}{}", format_number(count), noun, ending);
}

}  // namespace stoker
