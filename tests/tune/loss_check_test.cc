#include "tune/loss_check.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace stoker::tune {
namespace {

std::vector<double> falling_losses(unsigned seed, double rate) {
  std::mt19937 random(seed);
  std::normal_distribution noise(0.0, 0.1);
  std::vector<double> losses(40);
  for (std::size_t i = 0; i < losses.size(); ++i)
    losses[i] = 1 + 2 * std::exp(-rate * i) + noise(random);
  return losses;
}

TEST(LossCheck, OtherRandomDrawsAreNoDivergence) {
  for (unsigned seed = 0; seed < 50; ++seed)
    EXPECT_EQ(why_losses_differ(falling_losses(seed, 0.1), falling_losses(seed + 100, 0.1)), "");
}

TEST(LossCheck, AModelThatLearnsMoreSlowlyIsRejected) {
  EXPECT_TRUE(why_losses_differ(falling_losses(1, 0.1), falling_losses(1, 0.04))
                  .starts_with("the loss diverged"));
}

TEST(LossCheck, ANanCountsEvenAfterTheBaselinesLastBatch) {
  std::vector<double> after = falling_losses(1, 0.1);
  after.push_back(NAN);
  EXPECT_EQ(why_losses_differ(falling_losses(1, 0.1), after), "the loss became NaN or infinite");
}

TEST(LossCheck, WhatWasNotSeenDoesNotPass) { EXPECT_NE(why_losses_differ({}, {}), ""); }

}  // namespace
}  // namespace stoker::tune
