#include "timeline/steps.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/made_up_job.h"

namespace stoker::diagnose {
namespace {

using model::SpanKind;
using testing::MadeUpJob;
using timeline::find_steps;

// I, N, E: a training loader's start, batch and end; i, n, e: another's; g: its batch under
// no_grad. B: backward; W: backward after the weights changed; 1, 2: optimizers; C: a compilation.
void play(MadeUpJob& job, std::string_view events, int times = 1) {
  for (int i = 0; i < times; ++i) {
    for (const char event : events) {
      const int loader = std::isupper(event) != 0 ? 1 : 2;
      if (contains("Ii", {&event, 1})) job.start_pass(loader);
      if (contains("Nng", {&event, 1})) job.batch(1, loader, event == 'g' ? model::kNoGrad : 0);
      if (contains("Ee", {&event, 1})) job.end_pass(loader);
      if (contains("BW", {&event, 1})) job.backward(1, event == 'W' ? model::kWeightsChanged : 0);
      if (contains("12", {&event, 1})) job.update(1, event - '0');
      if (event == 'C') job.span(SpanKind::Compile, 500, 7);
      job.spend(1, testing::in_model());
    }
  }
}

std::size_t steps_in(std::string_view loop, int times, std::string_view before = "") {
  MadeUpJob job;
  play(job, before);
  play(job, loop, times);
  return find_steps(job.trainer().spans, job.trainer().pid).ends.size();
}

TEST(Steps, AccumulatedBatchesCountOnce) { EXPECT_EQ(steps_in("NBNBNB1", 10), 10); }
TEST(Steps, BatchesReadAheadOfTheirPassesCountOnce) { EXPECT_EQ(steps_in("NNBB1", 10), 10); }
TEST(Steps, SeveralOptimizersOnOneBatchCountOnce) { EXPECT_EQ(steps_in("NB1B2", 10), 10); }
TEST(Steps, ACriticTrainedFiveTimesOnABatchCountsOnce) {
  EXPECT_EQ(steps_in("NB1B1B1B1B1B2", 10), 10);
}
TEST(Steps, AGeneratorTrainedOnSomeBatchesAddsNoSteps) {
  EXPECT_EQ(steps_in("NB1NB1NB1B2", 10), 30);
}
TEST(Steps, TwoLoadersWithAnOptimizerEachCountOnce) { EXPECT_EQ(steps_in("NB1nB2", 10), 10); }
TEST(Steps, TwoLoadersTakenInTurnCountEach) { EXPECT_EQ(steps_in("NB1nB1", 10), 20); }
TEST(Steps, AnInnerLoopOverOneBatchCountsEachUpdate) { EXPECT_EQ(steps_in("NB1B1B1B1", 10), 40); }
TEST(Steps, ASkippedUpdateCounts) { EXPECT_EQ(steps_in("NB1NB1NB1NB1NBNB1", 5), 30); }
TEST(Steps, ABatchFetchedBeforeABreakIsNoStep) { EXPECT_EQ(steps_in("INB1NB1NB1NB1N", 5), 20); }
TEST(Steps, ValidationBatchesAreNoSteps) { EXPECT_EQ(steps_in("INB1NB1Einnnne", 5), 10); }
TEST(Steps, WithoutAnOptimizerAStepIsABatch) { EXPECT_EQ(steps_in("INBNBNBEinne", 5), 15); }
TEST(Steps, WithoutLearningAStepIsABatch) { EXPECT_EQ(steps_in("INNNE", 5), 15); }
TEST(Steps, WithoutALoaderAnOptimizerPacesThem) { EXPECT_EQ(steps_in("B1B2", 10), 10); }
TEST(Steps, WithNeitherAStepIsABackwardPass) { EXPECT_EQ(steps_in("B", 10), 10); }
TEST(Steps, ALoaderReadOnceAtTheStartDoesNotPaceThem) { EXPECT_EQ(steps_in("B1", 30, "INNE"), 30); }
TEST(Steps, ACompiledOptimizerShowsInTheWeights) { EXPECT_EQ(steps_in("NWNB", 10, "CNBNB"), 11); }

TEST(Steps, AnOptimizerInsideAnotherCountsOnce) {
  MadeUpJob job;
  for (int step = 0; step < 10; ++step) {
    job.backward();
    model::Span outer = job.span(SpanKind::Optimizer, 1, 1);
    --outer.start;
    job.trainer().spans.push_back(outer);
  }
  EXPECT_EQ(find_steps(job.trainer().spans, job.trainer().pid).ends.size(), 10);
}

TEST(Steps, AValidationIteratorThatStaysOpenIsEvaluation) {
  MadeUpJob job;
  play(job, "NB1NB1ggg", 10);
  // Three batches, and the work after each but the very last.
  EXPECT_EQ(find_steps(job.trainer().spans, job.trainer().pid).evaluation.length(),
            59 * kMillisecond);
}

TEST(SteadyState, StartUpAndSlowFirstStepsAreShownApart) {
  MadeUpJob job;
  for (int step = 0; step < 60; ++step) {
    job.spend(step < 8 ? 100 : 0, testing::in_model());
    job.learn();
  }
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_EQ(diagnosis.steps->count, 60);
  EXPECT_EQ(diagnosis.steps->warmup_count, 8);
  EXPECT_NEAR(diagnosis.steps->mean_ms, 10, 0.01);
  EXPECT_NEAR(*diagnosis.startup_s + *diagnosis.warmup_s, 1.88, 0.001);
}

TEST(SteadyState, WorkDoneEveryNStepsIsWeighedFairly) {
  MadeUpJob job;
  for (int step = 1; step <= 100; ++step) {
    job.learn();
    if (step % 20 == 0) job.span(SpanKind::Save, 200);
  }
  EXPECT_NEAR(job.diagnose().steps->mean_ms, 20, 0.01);
}

TEST(SteadyState, TwoHeavyStepsCostHalfTheRunOnlyIfTheyWouldWeighTooMuch) {
  for (const auto& [steps, kept] : {std::pair{81, 78}, std::pair{63, 40}}) {
    MadeUpJob job;
    for (int step = 1; step <= steps; ++step) {
      if (step % 40 == 15) job.span(SpanKind::Save, 40);
      job.learn();
    }
    const testing::Reported diagnosis = job.diagnose();
    EXPECT_EQ(diagnosis.steps->steady_count, kept);
    EXPECT_NEAR(diagnosis.steps->mean_ms, 11, 0.03);
  }
}

TEST(SteadyState, ALateCompilationThatHappensOnceIsLeftOut) {
  MadeUpJob job;
  for (int step = 0; step < 60; ++step) {
    if (step == 0 || step == 45) job.span(SpanKind::Compile, 5000, 7);
    job.learn();
  }
  EXPECT_EQ(job.diagnose().verdict, model::Verdict::Healthy);
}

TEST(SteadyState, ASuspendedJobIsNotCalledSlow) {
  MadeUpJob job;
  for (int step = 0; step < 60; ++step) {
    if (step == 40)
      job.spend(3000, {{testing::user(9)}, model::Gil::Held, model::ThreadState::Stopped});
    job.learn();
  }
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_NEAR(diagnosis.steps->mean_ms, 10, 0.01);
  EXPECT_TRUE(contains(diagnosis.warnings.at(0), "suspended"));
}

}  // namespace
}  // namespace stoker::diagnose
