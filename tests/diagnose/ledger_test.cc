#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "support/made_up_job.h"

namespace stoker::diagnose {
namespace {

using model::Bucket;
using model::SpanKind;
using model::Verdict;
using namespace testing;

// The bucket that 10 ms of `doing` after each step falls in.
std::string bucket_for(const Doing& doing, const std::string& source = "",
                       bool before_forward = false) {
  MadeUpJob job;
  job.source(source);
  for (int step = 0; step < 40; ++step) {
    job.batch();
    if (before_forward) job.spend(10, doing);
    job.learn();
    if (!before_forward) job.spend(10, doing);
  }
  for (const auto& [bucket, ms] : job.diagnose().ledger_ms) {
    if (ms > 9) return std::string(name_of(bucket));
  }
  return "";
}

TEST(Ledger, AddsUpToTheStepWhateverTheJobDoes) {
  std::mt19937 random(11);
  for (int round = 0; round < 30; ++round) {
    MadeUpJob job;
    for (int event = 0; event < 300; ++event) {
      const auto kind = static_cast<SpanKind>(1 + random() % 10);
      job.span(kind, random() % 50 / 10.0, 1 + random() % 2, random() % 8 == 0).end +=
          random() % 2 * kMillisecond;
      job.spend(random() % 30 / 10.0, random() % 2 == 0 ? in_model() : in_python(3));
    }
    const testing::Reported diagnosis = job.diagnose();
    ASSERT_TRUE(diagnosis.steps);
    double ledger_ms = 0;
    double charged_ms = 0;
    for (const auto& [bucket, ms] : diagnosis.ledger_ms) ledger_ms += ms;
    for (const testing::ReportedFinding& finding : diagnosis.findings)
      charged_ms += finding.cost_ms.value_or(0);
    ASSERT_NEAR(ledger_ms, diagnosis.steps->mean_ms, 1e-6);
    ASSERT_LE(charged_ms, ledger_ms + 1e-6);
  }
}

TEST(Ledger, ABareLineIsPythonOnlyIfItHoldsTheGil) {
  EXPECT_EQ(bucket_for(in_python(1), "y = x @ w", true), "user_code");
  EXPECT_EQ(bucket_for({{user(1)}}, "y = x @ w", true), "forward");
}

TEST(Ledger, NumPyIsToldFromTensorsByTheText) {
  EXPECT_EQ(bucket_for({{user(1)}}, "y = np.sort(x)", true), "user_code");
}

TEST(Ledger, NativeHostCodeIsKnownByItsImport) {
  const std::string imports =
      "import torch.nn\nfrom scipy.optimize import (\n  a,\n  b as match)\n";
  EXPECT_EQ(bucket_for({{user(5)}}, imports + "y = match(x)", true), "user_code");
  EXPECT_EQ(bucket_for({{user(5)}}, imports + "y = x.match(w)", true), "forward");
  EXPECT_EQ(bucket_for({{user(2)}}, "import cv2 as cv\ny = cv.blur(x)", true), "user_code");
}

TEST(Ledger, AScalarFromNumPyLeavesALineATensorOperation) {
  EXPECT_EQ(bucket_for({{user(1)}}, "y = q @ k / np.sqrt(size)", true), "forward");
}

TEST(Ledger, JsonIsLoggingOnlyWhereSomethingIsWritten) {
  const Doing dumping{{user(1), {"/usr/lib/python3.12/json/__init__.py", 1, "dumps"}}};
  EXPECT_EQ(bucket_for(dumping, "s = json.dumps(h)\nf.write(s)"), "logging");
  EXPECT_EQ(bucket_for(dumping, "row = json.loads(json.dumps(h))"), "user_code");
}

TEST(Ledger, TheUsersPythonInsideABackwardPassIsNotTheModels) {
  for (const auto gil : {model::Gil::Held, model::Gil::Released}) {
    MadeUpJob job;
    const Frames in_hook = {user(1), library("torch/_tensor.py", "backward"), user(7, "hook")};
    for (int step = 0; step < 40; ++step) {
      job.spend(5, in_model());
      job.span(SpanKind::Backward, 10, 0, 0, {in_hook, gil});
    }
    EXPECT_EQ(job.diagnose().findings.at(0).cause,
              gil == model::Gil::Held ? "python-in-step" : "model-bound");
  }
}

TEST(Ledger, LibrariesAreKnownByTheirFiles) {
  EXPECT_EQ(bucket_for({{user(1), library("wandb/sdk/wandb_run.py", "log")}}), "logging");
  EXPECT_EQ(bucket_for({{user(1), library("safetensors/torch.py", "save_file")}}), "checkpoint");
  EXPECT_EQ(bucket_for({{user(1), library("sklearn/metrics/_ranking.py", "roc_auc_score")}}),
            "user_code");
  EXPECT_EQ(bucket_for({{user(1), library("torch/utils/checkpoint.py", "checkpoint")}}, "", true),
            "forward");
}

TEST(Ledger, AFunctionsNameIsAHintExceptWhenItIsMathematics) {
  EXPECT_EQ(bucket_for(in_python(1, "log_metrics")), "logging");
  EXPECT_EQ(bucket_for(in_python(1, "log_prob")), "user_code");
}

TEST(Ledger, AFileBelongsToWhatIsWrittenToIt) {
  const Doing waiting{{user(3)}, model::Gil::Released, model::ThreadState::WaitingForDisk};
  EXPECT_EQ(bucket_for(waiting, "with open(p) as f:\n  pickle.dump(x, f)\n  os.fsync(f)"),
            "checkpoint");
  EXPECT_EQ(bucket_for(waiting, "with open(p) as f:\n  f.write(x)\n  os.fsync(f)"), "logging");
  EXPECT_EQ(bucket_for(waiting, "\n\nwith open(p) as f:\n  x = f.read()"), "user_code");
}

TEST(Ledger, AFunctionThatTrainsIsNotJudgedByItsName) {
  MadeUpJob job;
  for (int step = 0; step < 40; ++step) {
    job.spend(5, {{user(1, "train_and_eval")}});
    job.span(SpanKind::Backward, 5, 0, 0, {{user(2, "train_and_eval")}});
  }
  EXPECT_NEAR(job.diagnose().ledger_ms.at(Bucket::Forward), 5, 0.01);
}

TEST(Ledger, TimeInNobodysCodeIsUnexplained) {
  EXPECT_EQ(bucket_for({{library("trainer/loop.py", "advance")}}), "unexplained");
}

TEST(Ledger, WithoutSamplesTheJobIsNotCalledHealthy) {
  MadeUpJob job;
  for (int step = 0; step < 40; ++step) job.learn();
  job.trainer().samples.clear();
  job.trainer().sampler_problem = "denied";
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::Unknown);
  EXPECT_NEAR(diagnosis.ledger_ms.at(Bucket::Unexplained), 3, 0.01);
}

// The host waits 40 ms for data, then queues `device_ms` of work.
testing::Reported on_device(double device_ms, bool timed = true) {
  MadeUpJob job;
  job.note("device", {{"name", "cuda:0"}});
  job.loader(1, 0);
  for (int step = 0; step < 30; ++step) {
    job.batch(40);
    if (timed) job.mark(std::max(device_ms - 42, 0.0));
    job.spend(std::max(device_ms - 42, 0.0), {{user(7)}});  // A copy that waits for the device.
    if (timed) job.mark(0);
    job.backward(1);
    if (timed) job.mark(device_ms - 1);
    job.update(1);
    if (timed) job.mark(device_ms - 2);
  }
  return job.diagnose();
}

TEST(ExposedTime, AWaitBehindDeviceWorkCostsNothing) {
  const testing::Reported diagnosis = on_device(60);
  EXPECT_EQ(diagnosis.verdict, Verdict::Healthy);
  EXPECT_NEAR(diagnosis.ledger_ms.at(Bucket::DataWait), 40, 0.01);
  EXPECT_NEAR(diagnosis.ledger_ms.at(Bucket::DeviceWait), 18, 0.01);
  EXPECT_NEAR(diagnosis.exposed_ms->at(Bucket::DataWait), 0, 0.01);
}

TEST(ExposedTime, OnlyThePartThatOutlastsTheDeviceIsCharged) {
  EXPECT_NEAR(*on_device(27).findings.at(0).cost_ms, 15, 0.01);
}

TEST(ExposedTime, OnADeviceThatWasNotTimedNothingIsClaimed) {
  const testing::Reported diagnosis = on_device(27, false);
  EXPECT_EQ(diagnosis.verdict, Verdict::Unknown);
  EXPECT_TRUE(diagnosis.findings.empty());
  EXPECT_TRUE(contains(diagnosis.reason, "cuda:0"));
}

}  // namespace
}  // namespace stoker::diagnose
