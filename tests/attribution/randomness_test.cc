#include "attribution/randomness.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/made_up_job.h"

namespace stoker::attribution {
namespace {

using enum Randomness;

// Of the line that calls slow().
Randomness of(const std::string& body, std::optional<bool> draws, const std::string& elsewhere = "",
              const testing::Frames& below = {}) {
  testing::MadeUpJob job;
  const std::string text = "def __getitem__(self, i):\n" + body + "\n" + elsewhere;
  job.source(text);
  testing::Frames frames = {testing::user(
      1 + static_cast<int>(std::count(text.begin(), text.begin() + text.find(".slow("), '\n')))};
  frames.insert(frames.end(), below.begin(), below.end());
  model::Run& run = job.run();
  return randomness_at(run.stacks.stack(run.stacks.intern(frames)), Program(run.sources), draws);
}

TEST(Randomness, AFixedComputationMayBeStored) {
  EXPECT_EQ(of("  x = self.data[i].slow()  # not random\n  return x", false,
               "self.data = torch.randn(3)"),
            None);
  EXPECT_EQ(of("  denoised = x.slow()", false), None);
  EXPECT_EQ(of("  grand_total = operand.slow(brand, strand)", false), None);
}

TEST(Randomness, AnAugmentationAfterTheLineLeavesItStorable) {
  EXPECT_EQ(of("  x = x.slow()\n  return x + torch.randn(3)", true), OnlyAfterwards);
  EXPECT_EQ(of("  x = x.slow()\n  return self.transform(x)", true), OnlyAfterwards);
}

TEST(Randomness, ADrawOnOrBeforeTheLineForbidsStoring) {
  EXPECT_EQ(of("  x = x.slow(\n    random.random())", true), Possible);
  EXPECT_EQ(of("  angle = self.generator.uniform(0, 9)\n  x = x.slow(angle)", false), Possible);
  EXPECT_EQ(of("  x = x.slow(self.epoch)", false), Possible);
}

TEST(Randomness, ALaterDrawInTheSameLoopForbidsStoring) {
  EXPECT_EQ(of("  for _ in range(3):\n    x = x.slow()\n    x += np.random.rand()", true),
            Possible);
}

TEST(Randomness, HelpersAreFollowed) {
  const std::string body = "  x = shift(x)\n  x = x.slow()\n  return x * random.random()";
  EXPECT_EQ(of(body, true, "def shift(x):\n  return by(x)\ndef by(x):\n  return x + gauss(0, 1)"),
            Possible);
  EXPECT_EQ(of(body, true, "def shift(x):\n  return x + 1"), OnlyAfterwards);
  EXPECT_EQ(of(body, true, "from elsewhere import shift"), Possible);
}

TEST(Randomness, ACallableThatWasPassedInIsDistrusted) {
  EXPECT_EQ(of("  x = self.prepare(x)\n  x = x.slow()", false, "self.prepare = prepare"), Possible);
}

TEST(Randomness, ARandomLibraryBelowTheLineForbidsStoring) {
  EXPECT_EQ(
      of("  x = ops.slow(x)", false, "", {testing::library("albumentations/core.py", "apply")}),
      Possible);
}

TEST(Randomness, ADrawThatTheSourceDoesNotExplainForbidsStoring) {
  EXPECT_EQ(of("  return ops.slow(x)", true), Possible);
}

}  // namespace
}  // namespace stoker::attribution
