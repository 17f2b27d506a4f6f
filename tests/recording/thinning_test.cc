#include <gtest/gtest.h>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "recording/reader.h"
#include "report/words/words.h"
#include "support/long_job.h"
#include "support/scratch.h"

namespace stoker::recording {
namespace {

constexpr Nanos kMinute = 60 * kSecond;

testing::LongJob job_of(Nanos length, Nanos workers_live_for) {
  return {length, 12 * kMinute, workers_live_for, 1, 2, 30'000};
}

TEST(Thinning, NeitherTheFileNorTheRecorderGrowsWhileWorkersKeepRestarting) {
  const testing::Scratch scratch;
  EXPECT_EQ(record(job_of(6 * kMinute, 2 * kSecond), scratch.path("short")), 5);
  EXPECT_EQ(record(job_of(24 * kMinute, 2 * kSecond), scratch.path("long")), 5);
  EXPECT_LT(read_file(scratch.path("long")).value().size(),
            1.2 * read_file(scratch.path("short")).value().size());
  const model::Run run = read(scratch.path("long"));
  EXPECT_TRUE(run.beginning_skipped);
  EXPECT_LT(run.processes.size(), 200);
}

TEST(Thinning, GrowthThatTheDetailIsTooShortToShowIsFound) {
  const testing::Scratch scratch;
  testing::LongJob job{120 * kMinute, 120 * kMinute, kMinute, 1, 2, 30'000};
  const auto causes_in = [&](const std::string& name) {
    record(job, scratch.path(name));
    std::set<model::Cause> causes;
    for (const model::Finding& each : diagnose::diagnose({read(scratch.path(name))}).findings) {
      if (each.is_problem()) causes.insert(each.cause);
    }
    return causes;
  };
  EXPECT_TRUE(causes_in("steady").empty());
  job.step_grows_by = 60 * kMillisecond;
  job.leaks_bytes = 20e9;
  EXPECT_EQ(causes_in("growing"), (std::set{model::Cause::StepGrowth, model::Cause::MemoryGrowth}));
}

TEST(Thinning, WorkersOlderThanTheDetailAreKnownAndAnOlderSlowdownIsDated) {
  const testing::Scratch scratch;
  record(job_of(24 * kMinute, 60 * kMinute), scratch.path("run"));
  const model::Diagnosis diagnosis = diagnose::diagnose({read(scratch.path("run"))});
  EXPECT_EQ(diagnosis.findings.at(0).cause, model::Cause::SlowItem);
  EXPECT_NEAR(diagnosis.loaders.at(0).item_ms.value(), 40, 0.1);
  const std::string warnings = join(report::describe(diagnosis.warnings), "\n");
  EXPECT_TRUE(contains(warnings,
                       "12 m 1 s into the run (2027-01-15 08:12 UTC), mostly in data_wait; the "
                       "figures are from after that"))
      << warnings;
  EXPECT_TRUE(contains(warnings, "from 100 ms to 200 ms at about step 7,2")) << warnings;
}

}  // namespace
}  // namespace stoker::recording
