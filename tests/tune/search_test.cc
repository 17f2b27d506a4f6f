#include "tune/search.h"

#include <gtest/gtest.h>

#include <random>

namespace stoker::tune {
namespace {

// A stand-in for a machine whose runs scatter, by more than any one of them shows.
class NoisyMachine {
 public:
  explicit NoisyMachine(double scatter) : noise_(0, scatter) {}
  Pace run(double speed) { return {speed * std::exp(noise_(random_)), std::nullopt, 0.06}; }

 private:
  std::mt19937 random_{4};
  std::normal_distribution<double> noise_;
};

double share_called_different(double speed, double scatter) {
  constexpr int kTries = 500;
  NoisyMachine machine(scatter);
  double different = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    std::vector<Pair> pairs;
    while (!is_settled(pairs)) pairs.push_back({machine.run(1), machine.run(speed)});
    different += clears_the_noise(measured_speedup(pairs, Confidence::EveryLook));
  }
  return different / kTries;
}

TEST(Comparing, AJobRarelyDiffersFromItself) {
  for (const double scatter : {0.01, 0.06, 0.15, 0.3})
    EXPECT_LE(share_called_different(1, scatter), 0.05);
}

TEST(Comparing, AChangeOfThirtyPercentIsFound) {
  for (const double scatter : {0.01, 0.06, 0.14})
    EXPECT_GE(share_called_different(1.3, scatter), 0.9);
}

TEST(Comparing, TheIntervalIsStudents) {
  const Pace pace{1, std::nullopt, 0.1};
  const auto t = [&](Confidence confidence) {
    return std::log(measured_speedup({{pace, pace}}, confidence).high) / std::hypot(0.1, 0.1);
  };
  // For three degrees of freedom, at 95% and 99.73%.
  EXPECT_NEAR(t(Confidence::OneLook), 3.182, 0.001);
  EXPECT_NEAR(t(Confidence::EveryLook), 9.219, 0.001);
}

TEST(Comparing, SamplesCountWhereThereAreAny) {
  EXPECT_DOUBLE_EQ(measured_speedup({{{10, 320}, {5, 640}}}, Confidence::OneLook).expected, 2);
}

const Settings kWorkers = {{"loader.num_workers", "4"}};
const Settings kPrefetch = {{"loader.prefetch_factor", "8"}};
const Settings kNoWorkers = {{"loader.num_workers", "0"}};

// A stand-in for a job whose diagnosis promises 3x from workers and 1.5x from prefetching.
struct PromisingJob {
  std::map<Settings, double> speeds;
  model::Verdict verdict_with_settings = model::Verdict::Slow;
  std::vector<model::Proposal> promises = {{kWorkers, {{3, 2.5, 3.5}}},
                                           {kPrefetch, {{1.5, 1.3, 1.7}}}};
  int trials = 0;

  Search search(bool keeps_results = false) {
    return search_settings(
        [&](const Settings& settings) {
          ++trials;
          if (!settings.empty() && !speeds.contains(settings))
            return Trial{.failure = "it crashed"};
          Trial trial{.pace = {settings.empty() ? 1 : speeds.at(settings), std::nullopt, 0.06}};
          trial.diagnosis.steps.emplace();
          trial.diagnosis.verdict = settings.empty() ? model::Verdict::Slow : verdict_with_settings;
          for (const auto& [key, value] : settings)
            trial.diagnosis.forecasts.settings.push_back({key, value, true});
          if (speeds.contains(kNoWorkers)) trial.diagnosis.forecasts.last_trials = {{kNoWorkers}};
          if (settings.empty()) trial.diagnosis.forecasts.trials = promises;
          return trial;
        },
        keeps_results);
  }
};

TEST(Searching, ALargeWinThatMatchesItsForecastEndsTheSearch) {
  PromisingJob job{{{kWorkers, 3}}};
  const Search search = job.search();
  EXPECT_EQ(search.candidates.at(search.winner.value()).settings, kWorkers);
  EXPECT_EQ(job.trials, 2);
}

TEST(Searching, AFailureOrADisappointmentLeadsToTheNextCandidate) {
  for (PromisingJob job :
       {PromisingJob{{{kPrefetch, 1.5}}}, PromisingJob{{{kWorkers, 0.9}, {kPrefetch, 1.5}}}}) {
    const Search search = job.search();
    EXPECT_EQ(search.candidates.at(search.winner.value()).settings, kPrefetch);
    EXPECT_EQ(search.candidates.at(*search.winner).pairs.size(), 1);
  }
}

TEST(Searching, AModestGainEndsTheSearchOnlyIfItLeavesTheJobHealthy) {
  const std::map<Settings, double> speeds = {{kWorkers, 1.35}, {kPrefetch, 1.2}};
  EXPECT_EQ((PromisingJob{speeds, model::Verdict::Healthy}.search().candidates.size()), 1);
  EXPECT_EQ((PromisingJob{speeds, model::Verdict::Slow}.search().candidates.size()), 2);
}

TEST(Searching, NeedlessWorkersAreDroppedAfterAGainOnlyIfThatGainsMore) {
  for (const double speed : {2.8, 3.8}) {
    PromisingJob job{{{kWorkers, 3}, {kNoWorkers, speed}}, model::Verdict::Healthy};
    const Search search = job.search();
    EXPECT_EQ(search.candidates.at(search.winner.value()).settings,
              speed > 3 ? kNoWorkers : kWorkers);
    EXPECT_EQ(job.trials, 3);
  }
}

TEST(Searching, DroppingWorkersIsTimedAgainstACloseSecondThatKeepsThem) {
  const Settings persistent = {{"loader.persistent_workers", "true"}};
  const auto search = [&](double forecast, double speed) {
    PromisingJob job{{{kNoWorkers, 2}, {persistent, speed}}, model::Verdict::Healthy};
    job.promises = {{kNoWorkers, {{2.1, 1.7, 2.6}}}, {persistent, {{forecast, 1.2, 2.4}}}};
    const Search found = job.search();
    return std::pair(found.candidates.at(found.winner.value()).settings, job.trials);
  };
  EXPECT_EQ(search(2, 2.4), std::pair(persistent, 3));
  EXPECT_EQ(search(2, 1.95), std::pair(persistent, 3));
  EXPECT_EQ(search(2, 1.7), std::pair(kNoWorkers, 3));
  EXPECT_EQ(search(1.5, 1.5), std::pair(kNoWorkers, 2));
}

TEST(Searching, FewerSettingsNeedNoMarginToLead) {
  Settings both = kWorkers;
  both.insert(kPrefetch.begin(), kPrefetch.end());
  const auto run = [&](const Settings& settings) {
    const double speed = settings.empty() ? 1 : settings == both ? 3 : 3.06;
    Trial trial{.pace = {speed, std::nullopt, 0.06}};
    trial.diagnosis.steps.emplace();
    trial.diagnosis.forecasts.trials = {{both}, {kWorkers}};
    for (const auto& [key, value] : settings)
      trial.diagnosis.forecasts.settings.push_back({key, value, true});
    return trial;
  };
  const Search search = search_settings(run, false);
  EXPECT_EQ(search.candidates.at(search.winner.value()).settings, kWorkers);
}

TEST(Searching, AGainWithinTheNoiseIsNotKept) {
  EXPECT_FALSE((PromisingJob{{{kWorkers, 1.04}, {kPrefetch, 1.02}}}.search().winner));
}

TEST(Searching, KeepingResultsRulesWorkersOut) {
  const Search search = PromisingJob{{{kWorkers, 3}, {kPrefetch, 1.5}}}.search(true);
  ASSERT_EQ(search.candidates.size(), 1);
  EXPECT_EQ(search.candidates[0].settings, kPrefetch);
}

}  // namespace
}  // namespace stoker::tune
