#include "probe/python/line_table.h"

#include <algorithm>

namespace stoker::probe::python {
namespace {

// Six bits per byte, lowest first; the lowest bit of the whole is the sign.
int signed_varint(std::string_view bytes) {
  unsigned value = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 5); ++i) {
    value |= (bytes[i] & 63U) << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  const int magnitude = static_cast<int>(value >> 1);
  return (value & 1) != 0 ? -magnitude : magnitude;
}

}  // namespace

LineTable::LineTable(std::string_view bytes, int first_line, int python_minor) {
  if (python_minor == 10) {
    read_pairs(bytes, first_line);
  } else {
    read_locations(bytes, first_line);
  }
}

// Pairs of a length in bytes and a signed change of line, where -128 means "no line".
void LineTable::read_pairs(std::string_view bytes, unsigned line) {
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const int change = bytes[i + 1] & 0xFF;
    if (change != 128) line += change < 128 ? change : change - 256;
    extend((bytes[i] & 0xFF) / 2, line);
  }
}

// Each entry opens with a byte 1FFFFLLL: its form, and its length in instructions less one.
void LineTable::read_locations(std::string_view bytes, unsigned line) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if ((bytes[i] & 0x80) == 0) continue;
    const int form = bytes[i] >> 3 & 15;
    if (form >= 10 && form <= 12) line += form - 10;
    if (form == 13 || form == 14) line += signed_varint(bytes.substr(i + 1));
    extend((bytes[i] & 7) + 1, line);
  }
}

void LineTable::extend(std::int64_t instructions, unsigned line) {
  const int number = std::max(static_cast<int>(line), 0);
  if (instructions == 0) return;
  if (!ranges_.empty() && ranges_.back().line == number) {
    ranges_.back().end += instructions;
  } else {
    ranges_.push_back({(ranges_.empty() ? 0 : ranges_.back().end) + instructions, number});
  }
}

int LineTable::line_of(std::int64_t instruction) const {
  const auto range = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [&](Range each) { return each.end <= instruction; });
  return range == ranges_.end() ? -1 : range->line;
}

}  // namespace stoker::probe::python
