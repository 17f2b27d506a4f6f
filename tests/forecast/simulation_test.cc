#include "forecast/simulation.h"

#include <gtest/gtest.h>

#include <random>

namespace stoker::forecast {
namespace {

// A loop that takes a batch and computes for 10 ms.
Pipeline fed_by(LoaderCosts loader, double cores, int steps = 60) {
  Rank rank{.loaders = {std::move(loader)}};
  for (int step = 0; step < steps; ++step) {
    rank.loop.push_back({Act::Take});
    rank.loop.push_back({Act::Work, 0, {10}});
  }
  return {{rank}, steps, cores};
}

double step_ms(const Pipeline& pipeline) { return simulate(pipeline).step_ms; }

TEST(Simulation, WithoutWorkersLoadingAddsToTheStep) {
  EXPECT_NEAR(step_ms(fed_by({.fetches = {{30}}}, 8)), 40, 0.01);
}

TEST(Simulation, WorkersOverlapWithTheLoopAndWithEachOther) {
  EXPECT_NEAR(step_ms(fed_by({.workers = 1, .fetches = {{30}}}, 8)), 30, 0.2);
  EXPECT_NEAR(step_ms(fed_by({.workers = 2, .fetches = {{30}}}, 8)), 15, 0.2);
  EXPECT_NEAR(step_ms(fed_by({.workers = 6, .fetches = {{30}}}, 8)), 10, 0.2);
}

TEST(Simulation, OnlyWorkersThatComputeNeedCores) {
  EXPECT_NEAR(step_ms(fed_by({.workers = 6, .fetches = {{30}}}, 2)), 20, 0.5);
  EXPECT_NEAR(step_ms(fed_by({.workers = 6, .fetches = {{0, 30}}}, 1)), 10, 0.2);
}

TEST(Simulation, AWorkerThatComputesStopsToHandItsBatchOver) {
  EXPECT_NEAR(step_ms(fed_by({.workers = 1, .fetches = {{30}}, .receive_ms = 3}, 8)), 33, 0.3);
  EXPECT_NEAR(step_ms(fed_by({.workers = 1, .fetches = {{0, 30}}, .receive_ms = 3}, 8)), 30, 0.3);
}

TEST(Simulation, HyperthreadsAddLessThanCores) {
  const auto with_workers = [](int count) {
    Pipeline pipeline = fed_by({.workers = count, .fetches = {{1000}}}, 8, 64);
    pipeline.cpus_per_core = 2;
    pipeline.gain_of_sharing = 0.25;
    return step_ms(pipeline);
  };
  EXPECT_NEAR(with_workers(2), 1000.0 / 2, 5);
  EXPECT_NEAR(with_workers(8), 1010.0 / 5, 5);
}

TEST(Simulation, NeighboursAndQuotasTakeTheirShare) {
  Pipeline crowded = fed_by({}, 2);
  crowded.other_threads = 3;
  EXPECT_NEAR(step_ms(crowded), 20, 0.01);
  Pipeline limited = fed_by({}, 2);
  limited.quota_cores = 0.25;
  EXPECT_NEAR(step_ms(limited), 40, 0.01);
}

TEST(Simulation, SaturatedStorageGainsNothingFromWorkers) {
  Pipeline pipeline = fed_by({.workers = 6, .fetches = {{0, 0, 30}}}, 8);
  pipeline.storage_lanes = 1;
  EXPECT_NEAR(step_ms(pipeline), 30, 1);
}

TEST(Simulation, BatchesComeInOrderSoADeepQueueHidesASlowOne) {
  std::vector<Cost> fetches(20, {0, 1});
  fetches[0] = {0, 120};
  EXPECT_NEAR(step_ms(fed_by({.workers = 1, .prefetch = 2, .fetches = fetches}, 8)), 15, 0.1);
  EXPECT_NEAR(step_ms(fed_by({.workers = 1, .prefetch = 16, .fetches = fetches}, 8)), 10, 0.1);
}

TEST(Simulation, PersistentWorkersStartOnce) {
  Pipeline pipeline = fed_by({.workers = 2, .fetches = {{1}}, .fork = {20}, .ready_ms = 59}, 8, 10);
  std::vector<Move>& loop = pipeline.ranks[0].loop;
  loop.insert(loop.begin(), {{Act::EndPass}, {.act = Act::StartPass, .batches = 10}});
  EXPECT_NEAR(step_ms(pipeline), 20, 0.01);
  pipeline.ranks[0].loaders[0].persistent = true;
  EXPECT_NEAR(step_ms(pipeline), 10.1, 0.01);
}

TEST(Simulation, ADeviceSetsTheFloorThatSubtractingTheWaitMisses) {
  const auto with_loading = [](double ms) {
    const Rank rank{{{Act::Take}, {Act::AwaitDevice}, {.act = Act::Launch, .device_ms = 40}},
                    {{.fetches = {{ms}}}}};
    return step_ms({{rank}, 1, 2});
  };
  EXPECT_NEAR(with_loading(60), 60, 0.01);
  EXPECT_NEAR(with_loading(30), 40, 0.01);
}

TEST(Simulation, RanksWaitForWhicheverIsLastInEachStep) {
  const auto rank = [](double first_ms, double second_ms) {
    return Rank{
        {{Act::Work, 0, {first_ms}}, {Act::Meet}, {Act::Work, 0, {second_ms}}, {Act::Meet}}};
  };
  const Outcome outcome = simulate({{rank(10, 30), rank(30, 10)}, 2, 8});
  EXPECT_NEAR(outcome.step_ms, 30, 0.01);
  EXPECT_NEAR(outcome.ranks_ms, 10, 0.01);
}

TEST(Simulation, AnyLoaderLiesBetweenPerfectOverlapAndNone) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const Cost fetch{random() % 40 * 1.0, random() % 40 * 1.0};
    const int workers = 1 + random() % 8;
    const double cores = 1 + random() % 4;
    const double ms =
        step_ms(fed_by({workers, static_cast<int>(1 + random() % 4), false, {fetch}}, cores));
    EXPECT_GE(ms * 1.08, std::max({10.0, fetch.total_ms() / workers, (10 + fetch.cpu_ms) / cores}));
    EXPECT_LE(ms / 1.08, 10 + fetch.total_ms());
  }
}

}  // namespace
}  // namespace stoker::forecast
