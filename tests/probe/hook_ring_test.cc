#include "probe/hook_ring.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "support/scratch.h"

namespace stoker::probe {
namespace {

constexpr std::uint64_t kSlots = 8;

class Ring : public ::testing::Test {
 protected:
  void put(std::uint64_t place, const HookSlot& slot) {
    ASSERT_EQ(pwrite(file_.get(), &slot, sizeof slot, (place - 1) % kSlots * sizeof slot), 64);
  }

  void put_batch(std::uint64_t number) {
    const auto time = static_cast<std::int64_t>(number);
    put(number, {static_cast<std::uint32_t>(number), 2, 0, 1, 1, {time, time}, number});
  }

  HookEvents drain(bool final = false) {
    HookEvents events;
    ring_->drain(events, final);
    return events;
  }

 private:
  testing::Scratch scratch_;
  std::string path_ = scratch_.write("ring", std::string(kSlots * sizeof(HookSlot), '\0'));
  Fd file_{open(path_.c_str(), O_WRONLY)};
  std::unique_ptr<HookRing> ring_ = HookRing::open(path_);
};

TEST_F(Ring, EachEventIsEitherDeliveredInOrderOrCountedAsLost) {
  std::mt19937 random(6);
  std::int64_t written = 0;
  std::int64_t accounted = 0;
  Nanos last = 0;
  for (int round = 0; round < 300; ++round) {
    const std::uint64_t burst = random() % (4 * kSlots);
    for (std::uint64_t i = 0; i < burst; ++i) put_batch(++written);
    const HookEvents events = drain();
    ASSERT_EQ(events.spans.size(), std::min(burst, kSlots));
    for (const model::Span& span : events.spans)
      ASSERT_GT(span.start, std::exchange(last, span.start));
    accounted += std::ssize(events.spans) + events.lost;
    ASSERT_EQ(accounted, written);
  }
}

TEST_F(Ring, ASlotThatIsNeverFilledDoesNotHideLaterOnes) {
  put_batch(2);
  EXPECT_TRUE(drain().spans.empty());
  const HookEvents events = drain(true);
  EXPECT_EQ(events.spans.size(), 1);
  EXPECT_EQ(events.lost, 1);
}

TEST_F(Ring, ANoteIsJoinedFromItsPartsAroundOtherEvents) {
  const std::string bytes = std::string("model\0name=", 11) + std::string(40, 'x');
  for (const std::uint32_t number : {1, 3}) {
    HookSlot slot{number, kNotePart, 0, 9, static_cast<int>(bytes.size()), {}, number};
    const std::string part = bytes.substr(number == 1 ? 0 : 40, 40);
    std::memcpy(slot.payload.data(), part.data(), part.size());
    put(number, slot);
  }
  put_batch(2);
  const HookEvents events = drain();
  ASSERT_EQ(events.notes.size(), 1);
  EXPECT_EQ(events.notes[0].text("name"), std::string(40, 'x'));
}

TEST_F(Ring, RubbishYieldsNoEvents) {
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    std::array<std::uint32_t, 16> words{};
    for (std::uint32_t& word : words) word = random();
    put(random() % kSlots + 1, std::bit_cast<HookSlot>(words));
    ASSERT_TRUE(drain(true).spans.empty());
  }
}

}  // namespace
}  // namespace stoker::probe
