#include <gtest/gtest.h>

#include "base/text.h"
#include "support/made_up_job.h"

namespace stoker::diagnose {
namespace {

using Finding = testing::ReportedFinding;
using model::SpanKind;
using model::Verdict;
using namespace testing;
using enum model::ThreadState;

// The loop takes 10 ms over a batch, and its workers 40 ms for each, between them.
Finding finding_for_workers(MadeUpJob job, int workers, const std::vector<Doing>& loading,
                            double collate_share = 0) {
  job.loader(1, workers);
  for (int step = 0; step < 32; ++step) {
    model::Span& fetch = job.fetch_in_worker(step % workers, 40 * workers, loading);
    fetch.inner = static_cast<Nanos>(fetch.length() * collate_share);
    job.batch(30);
    job.learn();
  }
  return job.diagnose().findings.at(0);
}

MadeUpJob on_host(int cores, double other_cores = 0, double throttled_share = 0) {
  MadeUpJob job;
  job.host(cores, other_cores, throttled_share);
  return job;
}

template <typename Extra>
testing::Reported after_each_step(Extra extra) {
  MadeUpJob job;
  job.loader(1, 0, {{"length", "1000"}});
  for (int step = 0; step < 40; ++step) {
    job.batch(0);
    job.learn();
    extra(job);
  }
  return job.diagnose();
}

const std::vector<Doing> kSpreadOverLines = {in_fetch(11), in_fetch(12), in_fetch(13)};

TEST(Input, OneCostlyLineIsASlowItemAndWorkersAreOfferedToo) {
  const Finding finding =
      finding_for_workers(on_host(8), 1, {in_fetch(11), in_fetch(11), in_fetch(12)});
  EXPECT_EQ(finding.cause, "slow-item");
  EXPECT_EQ(finding.where->frame.line, 11);
  EXPECT_NEAR(*finding.cost_ms, 30, 0.01);
  EXPECT_NEAR(*finding.fixes.at(1).ceiling, 4, 0.01);
  EXPECT_TRUE(contains(finding.fixes.at(1).summary, "num_workers=5"));
}

TEST(Input, ASpreadCostIsTooFewWorkersOnlyIfThereAreCoresForMore) {
  EXPECT_EQ(finding_for_workers(on_host(8), 1, kSpreadOverLines).cause, "too-few-workers");
  EXPECT_EQ(finding_for_workers(on_host(2), 1, kSpreadOverLines).cause, "slow-item");
}

TEST(Input, WaitingWorkersNeedNoCores) {
  EXPECT_EQ(finding_for_workers(on_host(2), 1, {in_fetch(11, Asleep)}).cause, "too-few-workers");
}

TEST(Input, WorkersThatTakeTurnsAtALockAreNotTooFew) {
  Doing locked = in_fetch(11, WaitingForLock);
  locked.stack.push_back({"/usr/lib/python3.12/multiprocessing/synchronize.py", 1, "__enter__"});
  const Finding finding = finding_for_workers(on_host(8), 2, {locked, in_fetch(12, Asleep)});
  EXPECT_EQ(finding.cause, "slow-item");
  for (const testing::ReportedFix& fix : finding.fixes) {
    EXPECT_FALSE(contains(fix.summary, "num_workers"));
    EXPECT_FALSE(fix.forecast);
  }
}

TEST(Input, WaitingForADiskIsNotASlowItem) {
  EXPECT_EQ(finding_for_workers(on_host(8), 1, {in_fetch(11, WaitingForDisk)}).cause,
            "slow-storage");
}

TEST(Input, TimeInCollateIsToldFromTimeInItems) {
  EXPECT_EQ(finding_for_workers(on_host(8), 1, {in_fetch(11)}, 0.8).cause, "slow-collate");
}

TEST(Input, WaitingForACpuIsBlamedOnWhoeverHasIt) {
  const std::vector<Doing> starved = {in_fetch(11), in_fetch(11, WaitingForCpu)};
  EXPECT_EQ(finding_for_workers(on_host(2, 1.2), 1, starved).cause, "busy-host");
  EXPECT_EQ(finding_for_workers(on_host(2, 1.2, 0.5), 1, starved).cause, "cpu-quota");
  EXPECT_EQ(finding_for_workers(on_host(2), 4, starved).cause, "cpu-contention");
}

TEST(Input, AQuotasPauseInAFetchIsNotSlowLoadingButASleepThereIs) {
  for (const model::ThreadState sampled : {Running, Asleep}) {
    MadeUpJob job = on_host(2, 0, 0.5);
    job.loader(1, 1);
    for (int step = 0; step < 32; ++step) {
      job.fetch_in_worker(0, 40, {in_fetch(11, sampled)}).cpu = 4 * kMillisecond;
      job.batch(30);
      job.learn();
    }
    EXPECT_EQ(job.diagnose().findings.at(0).cause == "cpu-quota", sampled == Running);
  }
}

// The trainer spends half of its time waiting for a CPU, beside 12 workers on 2 cores.
testing::Reported crowded(double fetch_ms) {
  MadeUpJob job = on_host(2);
  job.loader(1, 12);
  for (int step = 0; step < 36; ++step) {
    job.fetch_in_worker(step % 12, fetch_ms, {in_fetch(11)});
    job.batch(0);
    job.learn();
    job.span(SpanKind::Optimizer, 10, 2, 0, {{user(1)}, model::Gil::Released, WaitingForCpu});
  }
  return job.diagnose();
}

TEST(Input, FewerWorkersAreAdvisedOnlyIfTheyCouldDoTheLoadingSooner) {
  EXPECT_EQ(crowded(2).findings.at(0).cause, "too-many-workers");
  EXPECT_EQ(crowded(19).verdict, Verdict::Healthy);
}

TEST(Input, LateWorkersThatFillTheCoresAreChargedForSlowingTheModelToo) {
  MadeUpJob job = on_host(2);
  job.loader(1, 4);
  for (int step = 0; step < 32; ++step) {
    job.fetch_in_worker(step % 4, 200, {in_fetch(11), in_fetch(11, WaitingForCpu)});
    job.batch(30);
    job.learn();
    job.span(SpanKind::Optimizer, 10, 2, 0, {{user(1)}, model::Gil::Released, WaitingForCpu});
  }
  const testing::Reported diagnosis = job.diagnose();
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings.front().cause, "cpu-contention");
  EXPECT_NEAR(*diagnosis.findings.front().cost_ms, 40, 0.1);
  EXPECT_EQ(std::ranges::count(diagnosis.fine, "host load"), 0);
}

TEST(Input, AWaitThatTheFetchesCannotExplainIsNotASlowItem) {
  MadeUpJob job;
  job.loader(1, 2);
  for (int step = 0; step < 40; ++step) {
    job.fetch_in_worker(step % 2, 12, {in_fetch(11)});
    job.batch(4);
    job.learn();
  }
  EXPECT_TRUE(contains(job.diagnose().findings.at(0).title, "costly to pass on"));
}

TEST(Input, WorkersTooBusyToHandOverAreBlamedForTheirLoading) {
  MadeUpJob job;
  job.loader(1, 2);
  for (int step = 0; step < 40; ++step) {
    job.fetch_in_worker(step % 2, 19, {in_fetch(11)});
    job.batch(4);
    job.learn();
  }
  const Finding finding = job.diagnose().findings.at(0);
  EXPECT_EQ(finding.cause, "slow-item");
  EXPECT_EQ(finding.where->frame.line, 11);
}

TEST(Input, ALoaderThatKeepsUpOnAverageIsBursty) {
  MadeUpJob job;
  job.loader(1, 1);
  for (int step = 0; step < 100; ++step) {
    job.fetch_in_worker(0, step % 20 == 0 ? 120 : 1, {in_fetch(11)});
    job.batch(step % 20 == 0 ? 100 : 0);
    job.learn();
  }
  const Finding finding = job.diagnose().findings.at(0);
  EXPECT_EQ(finding.cause, "bursty-input");
  EXPECT_TRUE(contains(finding.fixes.at(0).summary, "prefetch_factor=16"));
}

TEST(Input, WorkersThatMostlyIdleAreNeverBlamedForSlowItems) {
  for (const double handover_ms : {0, 2, 4, 6, 8, 10, 12, 16, 24}) {
    MadeUpJob job;
    job.loader(1, 1);
    for (int step = 0; step < 100; ++step) {
      job.fetch_in_worker(0, step % 20 == 0 ? 120 : 1, {in_fetch(11)});
      job.batch(handover_ms + (step % 20 == 0 ? 100 : 0));
      job.spend(10, testing::in_model());
      job.learn();
    }
    const std::string cause = job.diagnose().findings.at(0).cause;
    EXPECT_TRUE(cause == "bursty-input" || cause == "too-many-workers" || cause == "slow-collate")
        << cause << " at " << handover_ms;
  }
}

Finding finding_for_epochs(int workers) {
  MadeUpJob job;
  job.loader(1, workers);
  for (int step = 0; step < 100; ++step) {
    if (step % 20 == 0) job.start_pass(1, 100);
    job.fetch_in_worker(0, 1, {in_fetch(11)});
    job.batch(0);
    job.learn();
  }
  return job.diagnose().findings.at(0);
}

TEST(Input, StartingWorkersIsARestartUnlessTheyFarOutnumberTheCores) {
  EXPECT_EQ(finding_for_epochs(4).cause, "worker-restart");
  EXPECT_NEAR(*finding_for_epochs(4).cost_ms, 5, 0.01);
  EXPECT_EQ(finding_for_epochs(16).cause, "too-many-workers");
}

TEST(Input, TheSamplersTimeIsChargedOnceAndAtItsLine) {
  const testing::Reported diagnosis = after_each_step([](MadeUpJob& job) {
    job.span(
        SpanKind::Batch, 10, 1, 0,
        {{user(1), library("torch/utils/data/dataloader.py", "_next_index"), user(8, "__iter__")}});
  });
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings[0].cause, "slow-sampler");
  EXPECT_EQ(diagnosis.findings[0].where->frame.line, 8);
}

TEST(Loop, ACostIsAProblemFromATenthOfTheStep) {
  const auto saving = [](double ms) {
    return after_each_step([ms](MadeUpJob& job) { job.span(SpanKind::Save, ms); });
  };
  EXPECT_EQ(saving(1.0).verdict, Verdict::Healthy);
  EXPECT_FALSE(saving(1.0).findings.at(1).is_problem());
  EXPECT_EQ(saving(1.2).verdict, Verdict::Slow);
  EXPECT_EQ(saving(1.2).findings.at(0).cause, "checkpoint-stall");
}

TEST(Loop, FindingsComeCostliestFirst) {
  const testing::Reported diagnosis = after_each_step([](MadeUpJob& job) {
    job.span(SpanKind::Gc, 8, 2);
    job.spend(20, in_python(7));
    job.spend(12, {{user(8), library("tqdm/std.py", "update")}});
    job.span(SpanKind::Compile, 30, 1);
  });
  std::vector<std::string> causes;
  causes.reserve(diagnosis.findings.size());
  for (const Finding& finding : diagnosis.findings) causes.push_back(finding.cause);
  EXPECT_EQ(causes, (std::vector<std::string>{"recompilation", "python-in-step", "logging-stall",
                                              "gc-pauses"}));
}

// A step of 10 ms, 20 ms of Python on line 7, and a collection set off on the given line.
testing::Reported with_collections(double ms, int line) {
  return after_each_step([=](MadeUpJob& job) {
    job.spend(20, in_python(7));
    job.span(SpanKind::Gc, ms, 2, 0, in_python(line));
  });
}

TEST(Loop, ASlowLineIsChargedForTheCollectionsThatItSetsOff) {
  const testing::Reported diagnosis = with_collections(10, 7);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  const Finding& finding = diagnosis.findings[0];
  EXPECT_EQ(finding.cause, "python-in-step");
  EXPECT_NEAR(*finding.cost_ms, 30, 0.5);
  EXPECT_NEAR(finding.fixes.front().forecast->expected, 40 / 10.3, 0.01);  // With warmer caches.
  EXPECT_EQ(finding.fixes.back().set.at("gc.freeze"), "true");
  EXPECT_NEAR(*finding.fixes.back().saves_at_most_ms, 10, 0.01);
}

TEST(Loop, CollectionsStandAloneIfSetOffElsewhereOrCostlierThanTheirLine) {
  const testing::Reported elsewhere = with_collections(10, 8);
  EXPECT_NEAR(*elsewhere.findings.at(0).cost_ms, 20, 0.5);
  EXPECT_EQ(elsewhere.findings.at(1).cause, "gc-pauses");
  const testing::Reported costlier = with_collections(30, 7);
  EXPECT_EQ(costlier.findings.at(0).cause, "gc-pauses");
  EXPECT_NEAR(*costlier.findings.at(0).cost_ms, 30, 0.01);
}

TEST(Loop, LoggingIsChargedForTheCollectionsThatItSetsOff) {
  const Doing logging{{user(8), library("tqdm/std.py", "update")}};
  const testing::Reported diagnosis = after_each_step([&](MadeUpJob& job) {
    job.spend(20, logging);
    job.span(SpanKind::Gc, 5, 2, 0, logging);
  });
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings[0].cause, "logging-stall");
  EXPECT_NEAR(*diagnosis.findings[0].cost_ms, 25, 0.5);
}

// The heap grows at start-up, and perhaps in the loop, before one long collection.
testing::Reported with_one_full_collection(bool grows_in_loop, const std::string& line = "f()") {
  MadeUpJob job;
  job.source(line + "\n");
  for (int i = 0; i < 20; ++i) job.span(SpanKind::Gc, 1, 1);
  for (int step = 0; step < 100; ++step) {
    job.learn();
    if (grows_in_loop && step % 5 == 0) job.span(SpanKind::Gc, 0.03, 1);
    if (step == 60) job.span(SpanKind::Gc, 300, 2);
  }
  return job.diagnose();
}

TEST(Loop, OneCollectionOfStartUpsObjectsIsNoProblem) {
  const testing::Reported diagnosis = with_one_full_collection(false);
  EXPECT_EQ(diagnosis.verdict, Verdict::Healthy);
  EXPECT_TRUE(contains(diagnosis.warnings.at(0), "start-up's objects took 300 ms"));
}

TEST(Loop, OneCollectionThatTheLoopBringsOnIsAProblem) {
  EXPECT_EQ(with_one_full_collection(true).findings.at(0).cause, "gc-pauses");
  EXPECT_EQ(with_one_full_collection(false, "gc.collect()").findings.at(0).cause, "gc-pauses");
}

TEST(Loop, AnomalyDetectionInSomeStepsCostsWhatItAddsToThem) {
  MadeUpJob job;
  for (int step = 0; step < 102; ++step) {
    job.spend(10, in_model());
    if (step % 2 == 0) {
      job.spend(20, {{user(1), library("torch/fx/traceback.py", "format_stack")}});
      job.spend(5, in_model());
      job.span(SpanKind::Backward, 20, 0, model::kAnomalyMode).inner = 10 * kMillisecond;
    } else {
      job.backward(10);
    }
    job.update();
  }
  EXPECT_NEAR(*job.diagnose().findings.at(0).cost_ms, (20 + 5 + 10) / 2.0, 0.4);
}

TEST(Loop, RecompilingUpToTheLimitIsNoWarmUp) {
  MadeUpJob job;
  job.note("recompiled",
           {{"at_limit", "1"}, {"reason", "0/7: size mismatch  # x\nmore"}, {"name", "f"}});
  for (int step = 0; step < 200; ++step) {
    if (step < 9) job.span(SpanKind::Compile, 100, 7);
    job.learn();
  }
  const Finding finding = job.diagnose().findings.at(0);
  EXPECT_EQ(finding.cause, "recompilation");
  EXPECT_EQ(finding.evidence.at(1), "f() was last recompiled for: size mismatch");
}

TEST(Loop, ADebugModeOfUnknownCostWithholdsAHealthyVerdict) {
  MadeUpJob job;
  job.source("import tracemalloc\ntracemalloc.start()\n");
  for (int step = 0; step < 40; ++step) job.backward(10, model::kTracemallocOn);
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::Unknown);
  EXPECT_EQ(diagnosis.findings.at(0).cause, "debug-mode");
  EXPECT_EQ(diagnosis.findings.at(0).where->frame.line, 2);
  EXPECT_FALSE(diagnosis.findings.at(0).cost_ms);
}

TEST(Verdict, NoWorkersIsNoFindingWhenTheLoopNeverWaits) {
  const testing::Reported diagnosis = after_each_step([](MadeUpJob&) {});
  EXPECT_EQ(diagnosis.verdict, Verdict::Healthy);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings[0].cause, "model-bound");
  EXPECT_NEAR(diagnosis.epoch->seconds, 10, 0.01);
}

TEST(Verdict, AFewStepsAreTooLittleToJudgeBy) {
  MadeUpJob job;
  for (int step = 0; step < 4; ++step) job.learn();
  EXPECT_EQ(job.diagnose().verdict, Verdict::Unknown);
}

}  // namespace
}  // namespace stoker::diagnose
