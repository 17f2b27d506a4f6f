#include <gtest/gtest.h>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "forecast/other_ranks.h"
#include "settings/settings.h"
#include "support/made_up_job.h"

namespace stoker::diagnose {
namespace {

using forecast::StorageSpeed;
using forecast::WhatIf;
using model::SpanKind;
using settings::Settings;
using namespace testing;

// The loop takes 10 ms over a batch, and its one worker `fetch_ms`.
MadeUpJob starved_job(int cores, model::ThreadState state = model::ThreadState::Running,
                      std::map<std::string, std::string, std::less<>> loader = {},
                      double fetch_ms = 40) {
  MadeUpJob job;
  job.host(cores);
  job.loader(1, 1, std::move(loader));
  for (int step = 0; step < 40; ++step) {
    job.fetch_in_worker(0, fetch_ms,
                        {in_fetch(11, state), in_fetch(12, state), in_fetch(13, state)});
    job.batch(30);
    job.learn();
  }
  return job;
}

model::Proposal ask(MadeUpJob job, WhatIf question) {
  return *diagnose({job.run()}, {.what_if = std::move(question)}).forecasts.what_if;
}

WhatIf with_workers(int count, std::optional<double> cores = {}) {
  return {.settings = {{"loader.num_workers", std::to_string(count)}}, .cores = cores};
}

TEST(Forecasts, MoreWorkersGainWhatTheCoresAllow) {
  // Receiving a batch from a worker adds a millisecond to the model's ten.
  EXPECT_NEAR(ask(starved_job(16), with_workers(8)).forecast->expected, 40.0 / 11, 0.05);
  const model::Proposal on_two = ask(starved_job(2), with_workers(8));
  EXPECT_NEAR(on_two.forecast->expected, 40 / ((40 + 10) / 2.0), 0.1);
  EXPECT_EQ(on_two.next_limit, model::Limit::Cpu);
  EXPECT_NEAR(ask(starved_job(2), with_workers(8, 16)).forecast->expected, 40.0 / 11, 0.05);
}

TEST(Forecasts, MoreWorkersGainLessOnHyperthreads) {
  MadeUpJob job = starved_job(4);
  model::Run run = job.run();
  const auto forecast = [&] {
    return *diagnose({run}, {.what_if = with_workers(8)}).forecasts.what_if->forecast;
  };
  const double on_cores = forecast().expected;
  for (model::HostUsage& usage : run.host_usage) usage.whole_cores = 2;
  EXPECT_NEAR(forecast().expected / on_cores, 0.7, 0.07);
}

TEST(Forecasts, ASettingThatMissesTheCauseGainsNothing) {
  for (const char* key : {"loader.prefetch_factor", "gc.threshold"})
    EXPECT_NEAR(ask(starved_job(8), {.settings = {{key, "16"}}}).forecast->expected, 1, 0.02);
}

TEST(Forecasts, FasterStorageRemovesOnlyTheWaitForStorage) {
  const WhatIf faster{.storage = StorageSpeed{0.01, 1e6}};
  EXPECT_GT(ask(starved_job(8, model::ThreadState::WaitingForDisk), faster).forecast->expected,
            3.4);
  EXPECT_NEAR(ask(starved_job(8, model::ThreadState::Asleep), faster).forecast->expected, 1, 0.02);
}

TEST(Forecasts, AFixCarriesItsSettingsAndARangeAroundItsForecast) {
  const testing::Reported diagnosis = starved_job(8).diagnose();
  const testing::ReportedFix& fix = diagnosis.findings.at(0).fixes.at(0);
  EXPECT_EQ(fix.set, (Settings{{"loader.num_workers", "5"}}));
  EXPECT_LT(fix.forecast->low, fix.forecast->expected);
  EXPECT_GT(fix.forecast->high, fix.forecast->expected);
  EXPECT_EQ(diagnosis.forecasts.workers->best, 5);
  EXPECT_EQ(diagnosis.forecasts.trials.at(0).set, fix.set);
}

TEST(Forecasts, WorkersThatWaitAreChosenToKeepUpWithALoopTwiceAsFast) {
  EXPECT_EQ(starved_job(8, model::ThreadState::Asleep).diagnose().forecasts.workers->best, 8);
}

TEST(Forecasts, ARunThatTheReplayCannotReproduceGetsCeilingsOnly) {
  MadeUpJob job = starved_job(8, model::ThreadState::Running, {}, 80);
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_TRUE(contains(report::describe(diagnosis.forecasts.obstacle.value()), "too slow"));
  EXPECT_FALSE(diagnosis.findings.at(0).fixes.at(0).forecast);
  const model::Proposal answer = ask(std::move(job), with_workers(4));
  EXPECT_FALSE(answer.forecast);
  EXPECT_NEAR(*answer.ceiling, 4, 0.01);
}

TEST(Forecasts, WorkersAreChosenWithinSharedMemory) {
  MadeUpJob job = starved_job(16);
  job.note("batch", {{"id", "1"}, {"bytes", "10000000"}});
  job.note("shm", {{"free_bytes", "67108864"}});
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_EQ(diagnosis.findings.at(0).fixes.at(0).set.at("loader.num_workers"), "2");
  EXPECT_EQ(diagnosis.forecasts.workers->most_that_fit, 2);
}

TEST(Forecasts, WorkersAreTriedOnAnIterableDatasetSinceTheHookChecksItsShards) {
  const testing::Reported diagnosis =
      starved_job(8, model::ThreadState::Asleep, {{"iterable", "1"}}).diagnose();
  EXPECT_TRUE(diagnosis.findings.at(0).fixes.at(0).set.contains("loader.num_workers"));
  EXPECT_TRUE(diagnosis.forecasts.trials.at(0).set.contains("loader.num_workers"));
}

testing::Reported diagnose_handover(double fetch_ms, double wait_ms) {
  MadeUpJob job;
  job.loader(1, 2);
  for (int step = 0; step < 64; ++step) {
    job.fetch_in_worker(step % 2, fetch_ms, {testing::in_fetch(11)});
    job.batch(wait_ms);
    job.learn();
  }
  return job.diagnose();
}

TEST(Forecasts, DoingWithoutWorkersIsTriedIfTheWaitForThemOutlastsLoading) {
  const testing::Reported healthy = diagnose_handover(0.5, 0.9);
  EXPECT_EQ(healthy.verdict, model::Verdict::Healthy);
  EXPECT_EQ(healthy.forecasts.last_trials.at(0).set, (Settings{{"loader.num_workers", "0"}}));
  EXPECT_TRUE(diagnose_handover(2, 0.9).forecasts.last_trials.empty());
  EXPECT_TRUE(diagnose_handover(0.1, 0.2).forecasts.last_trials.empty());
}

TEST(Forecasts, DoingWithoutWorkersIsOfferedIfHandingOverOutlastsLoading) {
  EXPECT_EQ(diagnose_handover(2, 3).findings.at(0).fixes.back().set,
            (Settings{{"loader.num_workers", "0"}}));
}

TEST(Forecasts, OneOfSeveralLoadersIsAddressedByItsLine) {
  MadeUpJob job = starved_job(8);
  job.loader(2, 0, {{"line", "6"}});
  EXPECT_TRUE(
      job.diagnose().findings.at(0).fixes.at(0).set.contains("loader.train.py:5.num_workers"));
}

TEST(Forecasts, AStallInTheLoopGainsLittleWhileLoadingIsNearlyAsSlow) {
  MadeUpJob job;
  job.loader(1, 1);
  for (int step = 0; step < 40; ++step) {
    job.fetch_in_worker(0, 36, {in_fetch(11)});
    job.batch(0);
    job.learn();
    job.span(SpanKind::Save, 30);
  }
  const testing::Reported diagnosis = job.diagnose();
  const testing::ReportedFix& fix = diagnosis.findings.at(0).fixes.at(0);
  EXPECT_NEAR(*fix.ceiling, 4, 0.01);
  EXPECT_NEAR(fix.forecast->expected, 40.0 / 36, 0.02);
  EXPECT_EQ(diagnosis.forecasts.all_fixes->next_limit, model::Limit::Input);
}

TEST(Forecasts, FixesTogetherGainMoreThanTheirProductAndRareStallsCount) {
  MadeUpJob job;
  for (int step = 0; step < 1003; ++step) {
    job.learn();
    job.spend(10, in_python(7));
    if (step == 100) job.span(SpanKind::Save, 10'000);
  }
  const testing::Reported diagnosis = job.diagnose();
  // A hundredth of what a fix removes is taken to remain.
  EXPECT_NEAR(diagnosis.findings.at(0).fixes.at(0).forecast->expected, 30 / 20.1, 0.01);
  EXPECT_NEAR(diagnosis.findings.at(1).fixes.at(0).forecast->expected, 1.5, 0.03);
  EXPECT_NEAR(diagnosis.forecasts.all_fixes->forecast->expected, 30 / 10.2, 0.01);
}

model::Speedup gain_without_saves(double first_half_ms, double second_half_ms, double model_ms) {
  MadeUpJob job;
  for (int step = 0; step < 80; ++step) {
    job.backward(model_ms - 1);
    job.update();
    job.span(SpanKind::Save, step < 40 ? first_half_ms : second_half_ms, 0, 0,
             {{user(1)}, model::Gil::Released, model::ThreadState::Asleep});
  }
  return *job.diagnose().findings.at(0).fixes.at(0).forecast;
}

TEST(Forecasts, AFixGainsTheTimeThatItRemovesAndNoMore) {
  // A hundredth of the save remains.
  EXPECT_NEAR(gain_without_saves(50, 50, 5).expected, 55 / 5.5, 0.01);
  EXPECT_NEAR(gain_without_saves(500, 500, 500).expected, 1000.0 / 505, 0.01);
}

TEST(Forecasts, ARunOfUnevenPaceGetsAWiderRange) {
  const model::Speedup even = gain_without_saves(500, 500, 250);
  const model::Speedup uneven = gain_without_saves(400, 600, 250);
  EXPECT_NEAR(uneven.expected, even.expected, 0.03);
  EXPECT_LT(uneven.low, 0.95 * even.low);
  EXPECT_GT(uneven.high, 1.05 * even.high);
}

TEST(Forecasts, AllFixesTogetherGetWorkersForTheFasterLoop) {
  MadeUpJob job;
  job.host(16);
  job.loader(1, 1);
  for (int step = 0; step < 40; ++step) {
    job.fetch_in_worker(0, 80, {in_fetch(11), in_fetch(12), in_fetch(13)});
    job.batch(50);
    job.learn();
    job.span(SpanKind::Save, 20);
  }
  const testing::Reported diagnosis = job.diagnose();
  EXPECT_EQ(diagnosis.findings.at(0).fixes.at(0).set.at("loader.num_workers"), "4");
  EXPECT_EQ(diagnosis.forecasts.all_fixes->set.at("loader.num_workers"), "8");
  EXPECT_GT(diagnosis.forecasts.all_fixes->forecast->expected, 6.5);
}

TEST(Forecasts, AStragglersFixIsTriedAndGainsNoMoreThanOtherHostsAllow) {
  using enum model::Bucket;
  model::Diagnosis job{.host_name = "a", .steps = model::StepSummary{.mean_ms = 60}};
  job.ranks = {{0, "a", 60, {{Backward, 50}}},
               {1, "a", 60, {{Backward, 10}}},
               {2, "b", 60, {{Backward, 40}}}};
  const model::Fix fix{.action = model::SetWorkers{},
                       .set = {{"loader.num_workers", "4"}},
                       .forecast = model::Speedup{3, 2.5, 3.5}};
  job.findings = {{.cause = model::Cause::Straggler,
                   .fixes = {fix},
                   .impact = model::Impact::Slowdown,
                   .cost_ms = 40,
                   .ranks = {1}}};
  forecast::allow_for_other_ranks(job);
  EXPECT_DOUBLE_EQ(job.forecasts.all_fixes.value().forecast->expected, 2);
  EXPECT_EQ(job.forecasts.trials.at(0).set, fix.set);
}

}  // namespace
}  // namespace stoker::diagnose
