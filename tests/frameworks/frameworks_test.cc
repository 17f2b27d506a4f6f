#include <gtest/gtest.h>

#include "base/text.h"
#include "support/made_up_job.h"

namespace stoker::diagnose {
namespace {

using model::Gil;
using model::SpanKind;
using model::Verdict;
using namespace testing;
using enum model::ThreadState;

constexpr int kStepLine = 3;
constexpr int kSteps = 60;

MadeUpJob job_in(const std::string& framework, const std::string& style = "compiled") {
  MadeUpJob job;
  job.note("step", {{"framework", framework},
                    {"style", style},
                    {"file", "/job/train.py"},
                    {"line", std::to_string(kStepLine)},
                    {"function", "main"}});
  return job;
}

void call_jax(MadeUpJob& job, double known_ms, double cpu_ms) {
  model::Span& call = job.span(SpanKind::Optimizer, 0, 1);
  call.count = 1;
  call.inner = from_seconds(known_ms / 1000);
  call.cpu = from_seconds(cpu_ms / 1000);
}

void call_graph(MadeUpJob& job, double ms) {
  const Doing running{
      {user(kStepLine), library("tensorflow/python/eager/execute.py", "quick_execute")}};
  job.span(SpanKind::Optimizer, ms, 1, 0, running).count = 1;
}

Doing reading_result() { return {{user(4)}, Gil::Released, WaitingForLock}; }

TEST(Jax, PythonThatEndsBeforeTheResultComesCostsNothing) {
  MadeUpJob job = job_in("jax");
  for (int step = 0; step < kSteps; ++step) {
    call_jax(job, 0, 80);
    job.spend(12, in_python(7));
    job.spend(8, reading_result());
  }
  EXPECT_EQ(job.diagnose().verdict, Verdict::Healthy);
}

TEST(Jax, PythonAfterTheResultIsChargedInFullHoweverManyCoresTheStepUsed) {
  MadeUpJob job = job_in("jax");
  for (int step = 0; step < kSteps; ++step) {
    call_jax(job, 0, 80);
    job.spend(10, reading_result());
    job.spend(10, in_python(7));
  }
  const testing::ReportedFinding finding = job.diagnose().findings.at(0);
  EXPECT_EQ(finding.cause, "python-in-step");
  EXPECT_EQ(finding.where->frame.line, 7);
  EXPECT_NEAR(*finding.cost_ms, 10, 0.5);
}

TEST(Jax, ALoopThatStaysAheadOfTheModelIsHealthy) {
  MadeUpJob job = job_in("jax");
  for (int step = 0; step < kSteps; ++step) {
    call_jax(job, 20, 5);
    job.spend(20, in_python(7));
  }
  EXPECT_EQ(job.diagnose().verdict, Verdict::Healthy);
}

TEST(Jax, OnlyWhatOutlastsTheStepIsCharged) {
  MadeUpJob job = job_in("jax");
  for (int step = 0; step < kSteps; ++step) {
    call_jax(job, 0, 8);
    job.spend(20, in_python(7));
  }
  EXPECT_NEAR(*job.diagnose().findings.at(0).cost_ms, 12, 0.1);
}

TEST(Jax, ALoopThatSetsThePaceByAnUnknownAmountIsNotHealthy) {
  MadeUpJob job = job_in("jax");
  for (int step = 0; step < kSteps; ++step) {
    call_jax(job, 0, 200);
    job.spend(20, in_python(7));
  }
  EXPECT_EQ(job.diagnose().verdict, Verdict::Unknown);
}

TEST(TensorFlow, AWaitThatCouldNotBeTimedIsNotHealthy) {
  MadeUpJob job = job_in("tensorflow");
  for (int step = 0; step < kSteps; ++step) call_graph(job, 20);
  EXPECT_EQ(job.diagnose().verdict, Verdict::Healthy);
  job.note("hidden_input", {{"why", "the graph takes its input from a queue"}});
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::Unknown);
  EXPECT_TRUE(contains(diagnosis.reason, "from a queue"));
}

testing::Reported eager_job(double dispatch_ms, double kernel_ms) {
  MadeUpJob job = job_in("tensorflow", "eager");
  job.source(
      "with tf.GradientTape() as tape:\n    loss = tf.matmul(x, w)\ntape.gradient(loss, w)\n");
  const Frames operation = {user(2), library("tensorflow/python/ops/math_ops.py", "matmul")};
  for (int step = 0; step < kSteps; ++step) {
    job.spend(dispatch_ms, {operation, Gil::Held});
    job.spend(kernel_ms, {operation, Gil::Released});
    job.backward(0);
  }
  return job.diagnose();
}

TEST(TensorFlow, AnEagerStepIsChargedOnlyForDispatch) {
  const testing::ReportedFinding finding = eager_job(12, 8).findings.at(0);
  EXPECT_EQ(finding.cause, "eager-step");
  EXPECT_EQ(finding.where->frame.line, kStepLine);
  EXPECT_NEAR(*finding.cost_ms, 12, 0.1);
  EXPECT_EQ(eager_job(1, 39).verdict, Verdict::Healthy);
}

testing::ReportedFinding finding_for_maps(const std::vector<int>& lines) {
  MadeUpJob job = job_in("tensorflow");
  job.note("loader", {{"id", "1"}, {"stages", "Prefetch ParallelMap"}});
  job.note("iterated", {{"id", "1"}, {"file", "/job/train.py"}, {"line", "20"}});
  for (const int line : lines) {
    job.note("stage", {{"id", "1"},
                       {"kind", "ParallelMap"},
                       {"file", "/job/train.py"},
                       {"line", std::to_string(line)}});
  }
  for (int step = 0; step < kSteps; ++step) {
    job.batch(30);
    call_graph(job, 10);
  }
  return job.diagnose().findings.at(0);
}

TEST(TensorFlow, AStageIsNamedOnlyIfNoOtherCouldBeAtFault) {
  EXPECT_EQ(finding_for_maps({11}).where->frame.line, 11);
  const testing::ReportedFinding finding = finding_for_maps({12, 11});
  EXPECT_EQ(finding.cause, "slow-item");
  EXPECT_EQ(finding.where->frame.line, 20);
  EXPECT_TRUE(contains(join(finding.evidence, "\n"), "train.py:11, train.py:12"));
}

TEST(TensorFlow, AskingForAReadyBatchIsNoFaultOfThePipeline) {
  MadeUpJob job = job_in("tensorflow");
  job.note("loader", {{"id", "1"}, {"stages", "Prefetch Batch"}});
  for (int step = 0; step < 4 * kSteps; ++step) {
    job.batch(0.3);
    call_graph(job, 2);
  }
  EXPECT_EQ(job.diagnose().verdict, Verdict::Healthy);
}

testing::ReportedFinding finding_for_trainer(const std::string& source) {
  MadeUpJob job;
  job.source(source);
  const Frames loop = {user(1), library("transformers/trainer.py", "train")};
  for (int step = 0; step < kSteps; ++step) {
    job.learn();
    job.span(SpanKind::Save, 10, 0, 0, {loop});
  }
  return job.diagnose().findings.at(0);
}

TEST(Trainers, AFindingMovesToTheOneLineThatSetsItsArgument) {
  const testing::ReportedFinding finding =
      finding_for_trainer("train()\nTrainingArguments(\n  save_steps=1)");
  EXPECT_EQ(finding.where->frame.line, 3);
  EXPECT_TRUE(contains(finding.fixes.at(0).summary, "save_steps"));
  EXPECT_EQ(finding_for_trainer("train()\nf(save_steps=1)\ng(save_steps=9)").where->frame.line, 1);
}

}  // namespace
}  // namespace stoker::diagnose
