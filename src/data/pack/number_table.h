#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/common/bytes.h"

namespace stoker::data {

// A table of numbers in which each column takes only the bytes that its range needs, and none if
// it is constant. It is read in place.
class NumberTable {
 public:
  // Row after row.
  static std::string encode(std::span<const std::uint64_t> numbers, std::size_t columns);

  NumberTable(std::string bytes, std::size_t rows, std::size_t columns);

  const char* row(std::size_t index) const { return &bytes_[rows_start_ + index * row_bytes_]; }

  std::uint64_t get(const char* row, std::size_t column) const {
    const Column& at = columns_[column];
    return at.base + (load<std::uint64_t>(row + at.offset) & at.mask);
  }

 private:
  struct Column {
    std::uint64_t base;
    std::uint64_t mask;
    std::size_t offset;
  };

  std::string bytes_;
  std::vector<Column> columns_;
  std::size_t rows_start_;
  std::size_t row_bytes_ = 0;
};

}  // namespace stoker::data
