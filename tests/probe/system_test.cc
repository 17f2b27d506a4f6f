#include <gtest/gtest.h>

#include <fstream>

#include "probe/cgroup.h"
#include "probe/host.h"
#include "probe/procfs.h"
#include "probe/thread_probe.h"
#include "support/scratch.h"

namespace stoker::probe {
namespace {

using model::ThreadState;
using testing::Scratch;

std::string stat_line(const std::string& name, char state, int parent) {
  return "7 (" + name + ") " + state + " " + std::to_string(parent) +
         " 7 7 0 -1 0 10 0 3 0 150 50 20 10 20 0 4 0 999 1000 25 0\n";
}

TEST(Stat, ANameMayHoldSpacesAndBrackets) {
  const Stat stat = parse_stat(stat_line("a) R (b", 'S', 3)).value();
  EXPECT_EQ(stat.name, "a) R (b");
  EXPECT_EQ(stat.state, 'S');
  EXPECT_EQ(stat.parent, 3);
  EXPECT_EQ(stat.cpu_ns, 2 * kSecond);
  EXPECT_EQ(stat.reaped_children_cpu_ns, 300 * kMillisecond);
  EXPECT_EQ(stat.major_faults, 3);
  EXPECT_EQ(stat.threads, 4);
}

TEST(Stat, AnyNameIsReadBackAndALineCutShortIsRefused) {
  std::mt19937 random(5);
  for (int i = 0; i < 1000; ++i) {
    const std::string name = testing::random_text(random, 15, "() R1\n");
    const std::string line = stat_line(name, 'D', 1);
    ASSERT_EQ(parse_stat(line).value().name, name);
    ASSERT_FALSE(parse_stat(line.substr(0, random() % (line.size() - 8))));
  }
}

TEST(Usage, WhatCannotBeReadIsAbsentAndNotZero) {
  const Scratch root;
  root.write("proc/7/schedstat", "0 0 0\n");
  const model::ProcessUsage usage = read_process_usage(root.root(), 7, {});
  EXPECT_FALSE(usage.cpu_wait_ns);
  EXPECT_FALSE(usage.read_bytes);
  EXPECT_FALSE(read_host_usage(root.root(), {0}).busy_ns);
}

TEST(Host, OnlyTheAllowedCpusAreCounted) {
  const Scratch root;
  root.write("proc/stat", "cpu  900 0 0 0\ncpu0 100 0 0 7\ncpu1 200 50 50 7\nintr 5\n");
  root.write("proc/meminfo", "MemTotal:  8 kB\nMemAvailable:  2 kB\n");
  root.write("proc/pressure/io", "some avg10=0.00 avg60=0.00 avg300=0.00 total=15\nfull total=1\n");
  const model::HostUsage usage = read_host_usage(root.root(), {1});
  EXPECT_EQ(usage.busy_ns, 3 * kSecond);
  EXPECT_EQ(usage.available_bytes, 2048);
  EXPECT_EQ(usage.io_wait_ns, 15 * kMicrosecond);
}

TEST(Host, StolenTimeIsReadWhereTheKernelGivesIt) {
  const Scratch root;
  root.write("proc/stat", "cpu  9 0 0 0\ncpu0 1 0 0 7\ncpu1 100 0 0 7 1 2 3 400 5 6\n");
  EXPECT_FALSE(read_host_usage(root.root(), {0}).stolen_ns);
  EXPECT_EQ(read_host_usage(root.root(), {1}).stolen_ns, 4 * kSecond);
  EXPECT_EQ(read_host_usage(root.root(), {1}).busy_ns, kSecond);
}

TEST(Host, HyperthreadsOfOneCoreCountOnce) {
  const Scratch root;
  for (const int cpu : {0, 1, 2, 3}) {
    root.write(
        "sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
        cpu % 2 == 0 ? "0,2\n" : "1,3\n");
  }
  EXPECT_EQ(count_whole_cores(root.root(), {0, 1, 2, 3}), 2);
  EXPECT_EQ(count_whole_cores(root.root(), {0, 1}), 2);
  EXPECT_EQ(count_whole_cores(root.root(), {0, 2}), 1);
  EXPECT_FALSE(count_whole_cores(root.root(), {0, 4}));
}

TEST(Tree, IsFoundWithOrWithoutTheChildrenFiles) {
  const Scratch root;
  for (const auto& [pid, parent] : {std::pair{1, 0}, {2, 1}, {3, 2}, {4, 9}}) {
    root.write("proc/" + std::to_string(pid) + "/stat", stat_line("p", 'S', parent));
  }
  EXPECT_EQ(descendants_of(root.root(), 1), (std::vector{2, 3}));
  root.write("proc/1/task/1/children", "");
  root.write("proc/1/task/8/children", "5 6 ");
  EXPECT_EQ(descendants_of(root.root(), 1), (std::vector{5, 6}));
}

TEST(Tree, TheNewestProcessIsKnownOnlyWhereTheKernelSays) {
  const Scratch root;
  EXPECT_EQ(newest_pid(root.root()), std::nullopt);
  const std::string load = root.write("proc/loadavg", "0.52 0.40 0.31 2/345 6789\n");
  EXPECT_EQ(newest_pid(root.root()), 6789);
  std::ofstream(load) << "0.00 0.00 0.00 0/0 0\n";
  EXPECT_EQ(newest_pid(root.root()), std::nullopt);
}

TEST(Cgroup, TheTightestAncestorBindsInVersion2) {
  const Scratch root;
  root.write("proc/7/cgroup", "0::/a/b\n");
  root.write("proc/7/mountinfo", "1 1 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/a/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/a/cpu.stat", "nr_throttled 3\nthrottled_usec 40\n");
  const CpuQuota quota = read_cpu_quota(cgroup_folders(root.root(), 7, "cpu"));
  EXPECT_EQ(quota.millicores, 1500);
  EXPECT_EQ(quota.throttled_ns, 40 * kMicrosecond);
}

TEST(Cgroup, Version1IsReadInsideAContainer) {
  const Scratch root;
  root.write("proc/7/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/docker/abc\n0::/\n");
  root.write("proc/7/mountinfo",
             "1 1 0:1 /x /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
             "2 1 0:2 /docker/abc /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_cpu_quota(cgroup_folders(root.root(), 7, "cpu")).millicores, 500);
}

TEST(Thread, AWaitThatHeldTheSamplerBackTooCountsInFull) {
  const Scratch root;
  root.write("proc/7/task/7/stat", stat_line("p", 'R', 1));
  const std::string path = root.write("proc/7/task/7/schedstat", "");
  ThreadProbe probe(root.root(), 7, 7);
  int waiting = 0;
  for (Nanos tick = 0; tick < 500; ++tick) {
    std::ofstream(path) << tick * 10 * kMillisecond << " " << tick / 5 * 50 * kMillisecond
                        << " 1\n";
    probe.may_have_moved();
    waiting += probe.state(1) == ThreadState::WaitingForCpu;
  }
  EXPECT_NEAR(waiting, 250, 20);
}

TEST(Thread, ASleepIsNamedByWhereTheKernelWaits) {
  for (const auto& [wchan, state] : {std::pair{"hrtimer_nanosleep", ThreadState::Asleep},
                                     {"futex_wait_queue", ThreadState::WaitingForLock},
                                     {"request_wait_answer", ThreadState::WaitingForDisk}}) {
    const Scratch root;
    root.write("proc/7/task/7/stat", stat_line("p", 'S', 1));
    root.write("proc/7/task/7/wchan", wchan);
    EXPECT_EQ(ThreadProbe(root.root(), 7, 7).state(1), state);
  }
}

TEST(Thread, ALineThatSleptBeforeIsStillSeenToRunStopOrWaitForTheDisk) {
  for (const auto& [letter, wait, state] : {std::tuple{'R', "0", ThreadState::Running},
                                            {'T', "do_signal_stop", ThreadState::Stopped},
                                            {'D', "folio_wait_bit", ThreadState::WaitingForDisk},
                                            {'S', "futex_wait", ThreadState::WaitingForLock}}) {
    const Scratch root;
    const std::string stat = root.write("proc/7/task/7/stat", stat_line("p", 'S', 1));
    const std::string wchan = root.write("proc/7/task/7/wchan", "hrtimer_nanosleep");
    ThreadProbe probe(root.root(), 7, 7);
    ASSERT_EQ(probe.state(1), ThreadState::Asleep);
    std::ofstream(stat) << stat_line("p", letter, 1);
    std::ofstream(wchan) << wait;
    EXPECT_EQ(probe.state(1), state);
  }
}

TEST(Thread, ASleepThatTheKernelHasYetToNameIsLookedAtAgain) {
  const Scratch root;
  root.write("proc/7/task/7/stat", stat_line("p", 'S', 1));
  root.write("proc/7/task/7/schedstat", "1 1 1\n");
  const std::string wchan = root.write("proc/7/task/7/wchan", "0");
  ThreadProbe probe(root.root(), 7, 7);
  ASSERT_TRUE(probe.may_have_moved());
  EXPECT_EQ(probe.state(1), ThreadState::Asleep);

  std::ofstream(wchan) << "__futex_wait";
  ASSERT_TRUE(probe.may_have_moved());
  EXPECT_EQ(probe.state(1), ThreadState::WaitingForLock);
  EXPECT_FALSE(probe.may_have_moved());

  std::ofstream(wchan) << "0";
  EXPECT_EQ(probe.state(1), ThreadState::WaitingForLock);
  EXPECT_EQ(probe.state(2), ThreadState::Asleep);
  for (int look = 0; look < 20; ++look) probe.state(2);
  EXPECT_FALSE(probe.may_have_moved());
}

}  // namespace
}  // namespace stoker::probe
