#include "report/words/sentence.h"

#include <gtest/gtest.h>

namespace stoker::report {
namespace {

using model::Value;
using model::Values;

TEST(Sentence, SlotsTakeTheValuesInTurn) {
  EXPECT_EQ(fill("{worker} {idle|busy} for {} in {'}", {2, true, model::Ms{12}, "a b"}),
            "2 workers busy for 12 ms in 'a b'");
}

TEST(Sentence, AnOptionalPartStillUsesItsValues) {
  EXPECT_EQ(fill("a[ {} of {}] {}", {Value(), 2, 3}), "a 3");
  EXPECT_EQ(fill("a[ {} of {}] {}", {1, 2, 3}), "a 1 of 2 3");
}

TEST(Sentence, AListIsJoined) {
  const Values list = {Values{"x", 1}, Values{"y", Value()}};
  EXPECT_EQ(fill("<{}[={}]>{}", {list, "."}), "x=1, y.");
}

TEST(Sentence, MarksInAValueAreText) {
  EXPECT_EQ(fill("\\[{}\\] {}", {"{a|b} [<", 1}), "[{a|b} [<] 1");
}

}  // namespace
}  // namespace stoker::report
