#include <gtest/gtest.h>

#include "base/error.h"
#include "base/intervals.h"
#include "base/text.h"
#include "base/units.h"
#include "support/scratch.h"

namespace stoker {
namespace {

TEST(Text, TerminalControlsAndBrokenUtf8AreReplaced) {
  EXPECT_EQ(printable("a\x1b[2Jb\r"), "a�[2Jb�");
  EXPECT_EQ(printable("\xc2\x9b"
                      "31m"),
            "�31m");
  EXPECT_EQ(printable("\xff\xc0\xaf"), "���");
  EXPECT_EQ(printable("학습.py 😀"), "학습.py 😀");
}

TEST(Text, AnyBytesBecomePrintableAndStaySo) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::string safe = printable(testing::random_text(random, 40));
    ASSERT_EQ(printable(safe), safe);
    ASSERT_TRUE(std::none_of(safe.begin(), safe.end(), [](unsigned char c) { return c < 0x20; }));
  }
}

TEST(Text, ShorteningKeepsCharactersWhole) { EXPECT_EQ(shorten("가나다라", 3), "가나…"); }

TEST(Text, ShellQuotingKeepsAWordWhole) {
  EXPECT_EQ(shell_quote("train.py"), "train.py");
  EXPECT_EQ(shell_quote("it's $(x)"), R"('it'\''s $(x)')");
}

TEST(Units, FiguresReadNaturally) {
  EXPECT_EQ(format_ms(0.423), "0.42 ms");
  EXPECT_EQ(format_ms(69.2), "69 ms");
  EXPECT_EQ(format_duration(40'800), "11 h 20 m");
  EXPECT_EQ(format_duration(119.7), "2 m 0 s");
  EXPECT_EQ(format_number(11'689'512), "11,689,512");
  EXPECT_EQ(count_of(2, "batch"), "2 batches");
}

TEST(Intervals, AgreeWithCountingPointByPoint) {
  std::mt19937 random(2);
  const auto any_interval = [&] {
    const Nanos start = static_cast<Nanos>(random() % 100);
    return Interval{start, start + static_cast<Nanos>(random() % 20)};
  };
  for (int round = 0; round < 300; ++round) {
    const std::vector<Interval> kept = {any_interval(), any_interval(), any_interval(),
                                        any_interval()};
    const std::vector<Interval> holes = {any_interval(), any_interval()};
    const Interval asked = any_interval();
    Nanos expected = 0;
    for (Nanos time = asked.start; time < asked.end; ++time) {
      const auto covers = [time](Interval each) { return each.contains(time); };
      expected += std::any_of(kept.begin(), kept.end(), covers) &&
                  std::none_of(holes.begin(), holes.end(), covers);
    }
    ASSERT_EQ(IntervalSet(kept).without(IntervalSet(holes)).overlap(asked), expected);
  }
}

TEST(Files, AnExistingFileIsNeverOverwritten) {
  const testing::Scratch scratch;
  const std::string path = scratch.write("report.json", "mine");
  EXPECT_THROW(write_new_file(path, "theirs"), Error);
  EXPECT_EQ(read_file(path), "mine");
}

TEST(Files, ReadingStopsAtTheLimitAndAtDevices) {
  const testing::Scratch scratch;
  EXPECT_FALSE(read_file(scratch.write("long", "12345"), 4));
  EXPECT_FALSE(read_file("/dev/zero"));
}

}  // namespace
}  // namespace stoker
