#include <gtest/gtest.h>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "probe/cgroup.h"
#include "probe/storage.h"
#include "support/made_up_job.h"
#include "support/scratch.h"

namespace stoker::diagnose {
namespace {

using testing::MadeUpJob;

TEST(Mounts, TheInnermostAndLatestHoldsAPath) {
  const std::string mounts =
      "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 / /my\\040data rw shared:1 - nfs4 server:/x "
      "rw\n";
  EXPECT_EQ(probe::mount_of(mounts, "/my data/a.wav").value_or(probe::Mount{}).type, "nfs4");
  EXPECT_EQ(probe::mount_of(mounts, "/my database").value_or(probe::Mount{}).type, "ext4");
  std::mt19937 random(3);
  for (int i = 0; i < 1000; ++i) {
    if (const auto mount = probe::mount_of(testing::random_text(random, 60, "- /\\04\n"), "/4")) {
      EXPECT_TRUE(std::string("/4").starts_with(mount->point));
    }
  }
}

TEST(MemoryLimits, TheTightestOfEitherVersionCounts) {
  const testing::Scratch root;
  root.write("child/memory.max", "max\n");
  root.write("child/memory.events", "oom 3\noom_kill 2\n");
  root.write("parent/memory.limit_in_bytes", "1000\n");
  root.write("parent/memory.stat", "total_rss 300\n");
  const probe::MemoryLimit limit =
      probe::read_memory_limit({root.path("child"), root.path("parent")});
  EXPECT_EQ(limit.bytes, 1000);
  EXPECT_EQ(limit.available_bytes, 700);
  EXPECT_EQ(limit.oom_kills, 2);
}

TEST(StolenTime, IsWarnedOfAndLeavesTheHostsLoadInDoubt) {
  for (const bool is_much : {false, true}) {
    MadeUpJob job;
    job.host(2);
    for (int step = 0; step < 100; ++step) {
      job.spend(20, testing::in_model());
      job.learn();
    }
    model::Run run = job.run();
    for (model::HostUsage& usage : run.host_usage)
      usage.stolen_ns = usage.time / (is_much ? 3 : 50);
    const testing::Reported diagnosis = testing::Reported(diagnose(std::vector{run}));
    EXPECT_EQ(contains(join(diagnosis.warnings, "\n"), "hypervisor withheld 25%"), is_much);
    EXPECT_EQ(contains(join(diagnosis.fine, "\n"), "host load"), !is_much);
  }
}

MadeUpJob job_that_waits_for_disk_in_the_model() {
  MadeUpJob job;
  for (int step = 0; step < 100; ++step) {
    testing::Doing faulting = testing::in_model();
    faulting.state = model::ThreadState::WaitingForDisk;
    job.spend(20, faulting);
    job.learn();
  }
  return job;
}

TEST(MemoryPressure, AWaitForTheDiskIsSwappingOnlyIfTheJobIsSwappedOut) {
  for (const std::int64_t swapped : {0, 1 << 30}) {
    model::Run run = job_that_waits_for_disk_in_the_model().run();
    for (model::HostUsage& usage : run.host_usage) usage.swapped_in_bytes = usage.time / 10;
    run.processes.front().usage.push_back({.time = run.last_seen, .swapped_bytes = swapped});
    EXPECT_EQ(
        testing::Reported(diagnose(std::vector{run})).findings.front().cause == "memory-pressure",
        swapped > 0);
  }
}

TEST(Quota, CostsTheTimeOffTheCpuThatSamplesMissButNotSleep) {
  MadeUpJob job;
  job.host(2, 0, 0.5);
  testing::Doing held_back = testing::in_model();
  held_back.state = model::ThreadState::WaitingForCpu;
  testing::Doing asleep = testing::in_model();
  asleep.state = model::ThreadState::Asleep;
  for (int step = 0; step < 100; ++step) {
    job.spend(10, held_back);
    job.spend(10, testing::in_model());
    job.spend(10, asleep);
    job.learn();
  }
  // The kernel counts 10 ms on a CPU in each step of 40 ms, where samples show 20.
  for (const Nanos time : {2 * kSecond, 4 * kSecond})
    job.trainer().usage.push_back({.time = time, .cpu_ns = time / 4});
  const testing::ReportedFinding finding = job.diagnose().findings.at(0);
  EXPECT_EQ(finding.cause, "cpu-quota");
  EXPECT_NEAR(*finding.cost_ms, 20, 0.1);
}

TEST(CpuShortage, CostsOneThreadNoMoreThanItsTimeOffTheCpu) {
  for (const int busy_threads : {1, 2}) {
    MadeUpJob job;
    job.host(2, 1);
    testing::Doing held_back = testing::in_model();
    held_back.state = model::ThreadState::WaitingForCpu;
    for (int step = 0; step < 100; ++step) {
      job.spend(30, held_back);
      job.learn();
    }
    // The kernel counts 20 ms on a CPU in each step of 40 ms, where samples show 10.
    for (const Nanos time : {2 * kSecond, 4 * kSecond})
      job.trainer().usage.push_back(
          {.time = time, .cpu_ns = time / 2, .busy_threads = busy_threads});
    const testing::ReportedFinding finding = job.diagnose().findings.at(0);
    EXPECT_EQ(finding.cause, "busy-host");
    EXPECT_NEAR(*finding.cost_ms, busy_threads == 1 ? 20 : 30, 0.1);
  }
}

testing::Reported diagnose_sixteen_threads(const std::string& in_torch, double own_code_ms = 0) {
  MadeUpJob job;
  job.note("trainer", {{"threads", in_torch}});
  testing::Doing starved = testing::in_model();
  starved.state = model::ThreadState::WaitingForCpu;
  for (int step = 0; step < 100; ++step) {
    job.spend(20, starved);
    job.learn();
    job.spend(own_code_ms, testing::in_python(7));
  }
  job.trainer().usage.push_back({.time = 2 * kSecond, .busy_threads = 16});
  return job.diagnose();
}

TEST(Threads, AnotherLibrarysPoolIsNotBlamedOnPyTorch) {
  for (const std::string in_torch : {"4", "16"}) {
    const std::string advice =
        diagnose_sixteen_threads(in_torch).findings.at(0).fixes.at(0).summary;
    EXPECT_EQ(contains(advice, "torch.set_num_threads(4)"), in_torch == "16") << advice;
  }
}

TEST(Threads, APoolThatMaySpinHasNoCeiling) {
  for (const std::string in_torch : {"1", "4"}) {
    const testing::Reported diagnosis = diagnose_sixteen_threads(in_torch);
    const testing::ReportedFinding& finding = diagnosis.findings.at(0);
    EXPECT_EQ(finding.cause, "thread-oversubscription");
    EXPECT_EQ(finding.fixes.at(0).ceiling.has_value(), in_torch == "1");
    EXPECT_EQ(diagnosis.forecasts.all_fixes->ceiling.has_value(), in_torch == "1");
  }
}

TEST(Threads, BesideAPoolThatMaySpinOtherFixesHaveNoCeilingEither) {
  for (const std::string in_torch : {"1", "4"}) {
    const testing::Reported diagnosis = diagnose_sixteen_threads(in_torch, 30);
    const testing::ReportedFinding& finding = diagnosis.findings.at(0);

    EXPECT_EQ(finding.cause, "python-in-step");
    EXPECT_EQ(finding.fixes.at(0).ceiling.has_value(), in_torch == "1");
  }
}

TEST(Unexplained, TimeInALibrarysOwnLoopIsPlaced) {
  MadeUpJob job;
  const model::Frame fit = testing::user(9);
  const model::Frame loop = testing::library("agents/base.py", "learn");
  for (int step = 0; step < 100; ++step) {
    for (const char* part : {"reward", "observe", "reset"})
      job.spend(3, {{fit, loop, testing::library("agents/base.py", "roll_out"),
                     testing::library("gym/env.py", part)}});
    job.span(model::SpanKind::Backward, 5, 0, 0, {{fit, loop}});
    job.spend(2, {{fit, loop, testing::library("agents/optimizer.py", "step")}});
  }
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_TRUE(diagnosis.reason.ends_with("most of it under agents/base.py (roll_out)"))
      << diagnosis.reason;
  EXPECT_NEAR(diagnosis.ledger_ms.at(model::Bucket::Optimizer), 2, 0.1);
}

TEST(Slowdown, OneThatBeginsLateIsDatedAndASteadyJobHasNone) {
  for (const double later_ms : {0.1, 300.0}) {
    MadeUpJob job;
    job.loader(1, 1);
    for (int step = 0; step < 400; ++step) {
      job.batch(step < 300 ? 0.1 : later_ms);
      job.backward(200);
      job.update();
    }
    const std::string warnings = join(job.diagnose().warnings, "\n");
    EXPECT_EQ(
        contains(warnings, "1 m 1 s into the run") && contains(warnings, "mostly in data_wait"),
        later_ms > 1)
        << warnings;
  }
}

}  // namespace
}  // namespace stoker::diagnose
