#include "data/catalog/time_columns.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "data/catalog/numbers.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

// In order of preference: SpeechBrain gives a duration in seconds beside start and stop in frames.
enum class TimePart { Start, Offset, End, Duration, Length, Onset };

struct TimeColumn {
  const Column* column;
  TimePart part;
  TimeUnit unit;
};

std::optional<TimeUnit> unit_named(std::string_view rest) {
  const auto remove = [&](std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  };
  remove("segment") || remove("seg") || remove("audio");
  const bool is_time = remove("timestamp") || remove("time");
  remove("in");
  if (rest.empty()) return is_time ? TimeUnit::Time : TimeUnit::Unnamed;
  if (is_one_of(rest, {"s", "sec", "secs", "second", "seconds"})) return TimeUnit::Seconds;
  if (is_one_of(rest, {"ms", "msec", "millis", "milliseconds"})) return TimeUnit::Milliseconds;
  if (is_one_of(rest, {"frame", "frames", "sample", "samples"})) return TimeUnit::Frames;
  return std::nullopt;
}

// "Begin Time (s)", "start_ms" and "frame_offset" each have a part, and then a unit.
std::optional<TimeColumn> as_time_column(const Column& column) {
  using enum TimePart;
  constexpr std::array<std::pair<std::string_view, TimePart>, 10> kWords = {{{"start", Start},
                                                                             {"begin", Start},
                                                                             {"offset", Offset},
                                                                             {"end", End},
                                                                             {"stop", End},
                                                                             {"duration", Duration},
                                                                             {"dur", Duration},
                                                                             {"length", Length},
                                                                             {"num", Length},
                                                                             {"onset", Onset}}};
  if (column.holds_lists || column.type == Type::Bool) return std::nullopt;
  std::string name = lower_case(column.name);
  if (name == "audio_length" || name == "num") return std::nullopt;
  std::erase_if(name, [](char c) { return contains(" _-.()[]", {&c, 1}); });
  for (const auto& [word, part] : kWords) {
    const std::size_t at = name.find(word);
    if (at == std::string::npos) continue;
    if (const auto unit = unit_named(std::string(name).erase(at, word.size())))
      return TimeColumn{&column, part, *unit};
  }
  return std::nullopt;
}

bool is_exact(TimeUnit unit) { return unit > TimeUnit::Time; }

}  // namespace

std::string TimeColumns::names() const {
  return extent != nullptr ? fmt::format("columns {} and {}", start->name, extent->name)
                           : "column " + start->name;
}

std::optional<TimeColumns> find_time_columns(std::span<const Column> columns) {
  std::vector<TimeColumn> found;
  for (const Column& column : columns) {
    if (const auto time = as_time_column(column)) found.push_back(*time);
  }
  std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.part < b.part; });
  // An event has an onset and an offset: they are what is to be learned, and cut nothing.
  if (!found.empty() && found.back().part == TimePart::Onset)
    std::erase_if(found, [](auto& time) {
      return time.part == TimePart::Offset || time.part == TimePart::Onset;
    });
  if (found.empty() || found[0].part > TimePart::Offset) return std::nullopt;

  const TimeColumn& start = found[0];
  const auto is_extent = [](const TimeColumn& time) { return time.part >= TimePart::End; };
  auto extent = std::find_if(found.begin(), found.end(), [&](const TimeColumn& time) {
    return is_extent(time) &&
           (time.unit == start.unit || (!is_exact(time.unit) && !is_exact(start.unit)));
  });
  if (extent == found.end()) extent = std::find_if(found.begin(), found.end(), is_extent);
  // By custom, an offset or a duration is a time.
  const auto unit_of = [](const TimeColumn& time) {
    const bool is_time = time.part == TimePart::Offset || time.part == TimePart::Duration;
    return is_time ? std::max(time.unit, TimeUnit::Time) : time.unit;
  };
  TimeColumns times{start.column, nullptr, false, unit_of(start)};
  if (extent == found.end()) return times;
  times.extent = extent->column;
  times.gives_length = extent->part != TimePart::End;
  const auto [vaguer, clearer] = std::minmax({unit_of(start), unit_of(*extent)});
  if (vaguer != clearer && (is_exact(vaguer) || clearer > TimeUnit::Seconds))
    fail(
        "its {} may be in different units; give both in one, and end both names in _seconds, _ms "
        "or _frames",
        times.names());
  times.unit = clearer;
  return times;
}

std::optional<double> read_time(const Column& column, std::size_t row) {
  const std::string_view cell = column.at(row).bytes;
  if (column.kind != Kind::Text)
    return column.type == Type::Int64 ? load<std::int64_t>(cell.data()) : load<double>(cell.data());
  if (means_missing(cell)) return NAN;
  const std::vector<std::string_view> parts = split(cell, ':');
  if (parts.size() > 3) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    double number = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), number);
    if (error != std::errc() || end != part.data() + part.size()) return std::nullopt;
    seconds = 60 * seconds + number;
  }
  return seconds;
}

}  // namespace stoker::data
