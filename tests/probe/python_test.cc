#include <gtest/gtest.h>
#include <unistd.h>

#include "base/error.h"
#include "probe/python/layout.h"
#include "probe/python/line_table.h"
#include "support/scratch.h"

namespace stoker::probe::python {
namespace {

using namespace std::string_view_literals;

std::vector<int> lines_of(const LineTable& table) {
  std::vector<int> lines;
  for (int i = 0; table.line_of(i) >= 0; ++i) lines.push_back(table.line_of(i));
  return lines;
}

TEST(LineTable, PairsMayJumpFarGoBackOrHaveNoLine) {
  const LineTable table("\x04\x01\x00\x7f\x02\x03\x02\x80\x02\xfe"sv, 10, 10);
  EXPECT_EQ(lines_of(table), (std::vector{11, 11, 141, 141, 139}));
}

TEST(LineTable, EachFormOfLocationIsRead) {
  // Short; one line on; no columns, 100 lines on; long, one line back; none.
  const LineTable table("\x80\x00\xd9\x04\x08\xe8\x48\x03\xf0\x03\x00\x01\x02\xf8"sv, 10, 12);
  EXPECT_EQ(lines_of(table), (std::vector{10, 11, 11, 111, 110, 110}));
}

TEST(LineTable, AnyBytesGiveATableOfBoundedLength) {
  std::mt19937 random(8);
  for (int i = 0; i < 2000; ++i) {
    const std::string bytes = testing::random_text(random, 30);
    ASSERT_EQ(LineTable(bytes, 1, 10 + i % 2).line_of(128 * std::ssize(bytes)), -1);
  }
}

TEST(Layout, AnUnknownPythonIsRefusedAndNotGuessedAt) {
  const RemoteMemory memory(getpid());
  EXPECT_THROW(layout_of(0x030F00F0, memory, 0), Error);
  EXPECT_THROW(layout_of(0x030900F0, memory, 0), Error);
  EXPECT_THROW(layout_of(0x030C00B1, memory, 0), Error);
  const std::array<char, 1024> no_table{};
  EXPECT_THROW(layout_of(0x030D00F0, memory, reinterpret_cast<Address>(no_table.data())), Error);
}

}  // namespace
}  // namespace stoker::probe::python
