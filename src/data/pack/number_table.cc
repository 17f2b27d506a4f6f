#include "data/pack/number_table.h"

#include <algorithm>

#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr std::size_t kColumnHeaderBytes = 16;

}  // namespace

std::string NumberTable::encode(std::span<const std::uint64_t> numbers, std::size_t columns) {
  std::vector<std::uint64_t> lowest(columns, numbers.empty() ? 0 : UINT64_MAX);
  std::vector<std::uint64_t> highest(columns);
  for (std::size_t row = 0; row < numbers.size(); row += columns) {
    for (std::size_t column = 0; column < columns; ++column) {
      lowest[column] = std::min(lowest[column], numbers[row + column]);
      highest[column] = std::max(highest[column], numbers[row + column]);
    }
  }
  std::string bytes;
  std::vector<std::uint64_t> widths(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    widths[column] = divide_up(std::bit_width(highest[column] - lowest[column]), 8);
    bytes.append(bytes_of(lowest[column])).append(bytes_of(widths[column]));
  }
  for (std::size_t row = 0; row < numbers.size(); row += columns) {
    for (std::size_t column = 0; column < columns; ++column) {
      const std::uint64_t above = numbers[row + column] - lowest[column];
      if (widths[column] > 0) bytes += bytes_of(above).substr(0, widths[column]);
    }
  }
  return bytes;
}

NumberTable::NumberTable(std::string bytes, std::size_t rows, std::size_t columns)
    : bytes_(std::move(bytes)), rows_start_(columns * kColumnHeaderBytes) {
  if (bytes_.size() < rows_start_) fail("is damaged: its index is too short");
  for (std::size_t at = 0; at < rows_start_; at += kColumnHeaderBytes) {
    const auto width = load<std::uint64_t>(&bytes_[at + 8]);
    if (width > 8) fail("is damaged: its index has a column that is too wide");
    const std::uint64_t mask = width == 0 ? 0 : UINT64_MAX >> (64 - 8 * width);
    columns_.push_back({load<std::uint64_t>(&bytes_[at]), mask, row_bytes_});
    row_bytes_ += width;
  }
  if (bytes_.size() != rows_start_ + rows * row_bytes_)
    fail("is damaged: its index has the wrong length");
  bytes_.append(8, '\0');  // `get` loads eight bytes at a time.
}

}  // namespace stoker::data
