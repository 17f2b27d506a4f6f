#include "data/inspect/choice.h"

#include <gtest/gtest.h>

namespace stoker::data {
namespace {

const Storage kFlash{StorageSpeed{25'000, 1e-4, 80e3, 3e9}};
const Storage kHardDisk{StorageSpeed{120, 8e-3, 80e3, 150e6}};

// 100,000 samples of 160 kB, which compress to `share` of that.
Choice choose(const Storage& storage, double memory, double share, double loose_speed = 10'000) {
  using Form = Choice::Form;
  std::vector<Choice> choices = {
      {"as is", Form::AsIs, false, Codec::None, 160e3, 2, loose_speed},
      {"pack", Form::Pack, false, Codec::None, 160e3, 1, 50'000},
      {"lz4", Form::Pack, true, Codec::Lz4, share * 160e3, 1, 30'000},
  };
  for (Choice& choice : choices) estimate(choice, 100'000, {storage, memory});
  return recommend(choices);
}

TEST(Choice, DataThatFitsInMemoryIsNeverCompressed) {
  EXPECT_EQ(choose(kHardDisk, 64e9, 0.1).name, "pack");
  EXPECT_FALSE(choose(kHardDisk, 64e9, 0.1).needs_blocks);
}

TEST(Choice, CompressionThatGainsLittleIsNotAdvised) {
  EXPECT_EQ(choose(kHardDisk, 8e9, 0.9).name, "pack");
}

TEST(Choice, CompressionWinsWhereTheDiskIsTheLimitAndTheDataShrinks) {
  const Choice choice = choose(kHardDisk, 1e9, 0.5);
  EXPECT_EQ(choice.name, "lz4");
  EXPECT_TRUE(choice.needs_blocks);
  EXPECT_DOUBLE_EQ(choice.samples_per_s(), 150e6 / 80e3);
}

TEST(Choice, EvenSlightCompressionWinsIfTheDataThenFits) {
  EXPECT_EQ(choose(kHardDisk, 19e9, 0.9).name, "lz4");
}

TEST(Choice, FlashNeedsNoBlocks) { EXPECT_FALSE(choose(kFlash, 1e9, 0.9).needs_blocks); }

TEST(Choice, FilesStayAsTheyAreUnlessAnotherFormIsClearlyFaster) {
  EXPECT_EQ(choose(kFlash, 64e9, 0.9, 45'000).name, "as is");
}

TEST(Choice, StorageThatWasNotMeasuredGivesNoColdSpeedAndNoCompression) {
  const Choice choice = choose({}, 1e9, 0.5);
  EXPECT_EQ(choice.name, "pack");
  EXPECT_FALSE(choice.cold_samples_per_s);
}

}  // namespace
}  // namespace stoker::data
