#pragma once

#include <optional>
#include <span>

#include "data/catalog/catalog.h"

namespace stoker::data {

// What a column's name says of its unit. `Time` is seconds or milliseconds.
enum class TimeUnit { Unnamed, Time, Seconds, Milliseconds, Frames };

// The columns of a manifest that say where segments lie.
struct TimeColumns {
  const Column* start;
  const Column* extent = nullptr;  // The end, or else the length.
  bool gives_length = false;
  TimeUnit unit = TimeUnit::Unnamed;

  std::string names() const;
};

// Throws if the two name different units.
std::optional<TimeColumns> find_time_columns(std::span<const Column> columns);

// A number, or a time such as 1:02:03.5 in seconds. Nothing for other text; NaN if it is missing.
std::optional<double> read_time(const Column& column, std::size_t row);

}  // namespace stoker::data
