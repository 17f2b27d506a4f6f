#include "attribution/syntax.h"

#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace stoker::attribution {
namespace {

Script parse(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return Script({lines.begin(), lines.end()});
}

TEST(Syntax, ANameIsMatchedWholeAndNotByItsLetters) {
  const Script script = parse("score = precision_score(y, grand_total)\nTrainer(precision=16)");
  EXPECT_FALSE(script.names_at(1).use({"precision", "rand"}));
  EXPECT_TRUE(script.names_at(1).call({"precision_score"}));
  EXPECT_TRUE(script.names_at(2).use({"precision"}));
  EXPECT_FALSE(NameWords("grand_total").has_start({"rand"}));
  EXPECT_TRUE(NameWords("RandomCrop").has_start({"rand"}));
}

TEST(Syntax, ALineRunsOnUntilItsBracketsClose) {
  const Script script = parse("import numpy as np\nx = f(1,\n  np.sort(y))\ngc.collect()");
  EXPECT_TRUE(script.names_at(2).call({"np.sort"}));
  EXPECT_FALSE(script.names_at(2).call({"collect"}));
  EXPECT_EQ(script.package_of("np"), "numpy");
}

TEST(Syntax, AnyTextParsesIntoStatementsThatNest) {
  const std::vector<std::string> pieces = {
      "def ", "class ", "if ", "import ", "from ", " as ", "f",  "x.y", ".",    "(",    ")", "[",
      "]",    ":",      "=",   ",",       "\"\"",  "\\",   "\n", "\n",  "\n  ", "\n\t", "é"};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (unsigned count = random() % 40; count > 0; --count)
      text += pieces[random() % pieces.size()];
    const Script script = parse(text);
    const auto lines = static_cast<int>(split(text, '\n').size());
    for (const Statement& each : script.statements()) {
      ASSERT_TRUE(1 <= each.first && each.first <= each.last && each.last <= each.end &&
                  each.end <= lines)
          << text;
      ASSERT_TRUE(each.parent < 0 || script.statements()[each.parent].end >= each.end) << text;
    }
    for (int line = 0; line <= lines + 1; ++line) {
      ASSERT_LE(script.names_around(line).size(), script.names().size());
      for (const Name& name : script.names_at(line)) ASSERT_GE(name.line, line) << text;
    }
  }
}

}  // namespace
}  // namespace stoker::attribution
