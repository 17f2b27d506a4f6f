#pragma once

#include "diagnose/forecasts/replay.h"

namespace stoker::diagnose::forecasts {

// A share of some work that goes, give or take.
struct Cut {
  double share = 0;
  double doubt = 0;
};

struct LoaderChange {
  std::optional<int> workers;
  std::optional<int> prefetch;
  std::optional<bool> persistent;
  Cut loading;
  Cut handover;
  std::optional<double> storage_ms;  // For a batch.
  bool keeps_one_iterator = false;
  double slowdown = 1;
};

// What a fix or a question does to a replay.
struct Change {
  std::map<int, LoaderChange> loaders;  // By index.
  std::map<int, Cut> work;              // By kind.
  std::optional<int> threads;
  std::optional<double> cores;
  bool without_neighbours = false;
  bool without_quota = false;
  // The share of the model's time that goes too: the cost of being watched, which cannot be seen.
  Cut relief;
  // From 0 to 1. A loop whose rhythm changes much also runs its own work at another speed.
  double upheaval = 0;
  double added_coldness = 0;  // See forecast::Outcome.
  double cpu_slowdown = 1;

  void add(const Change& other);
};

// What one run cannot show is assumed. The three sets of assumptions give a forecast's range.
enum class Luck { Bad, Usual, Good };

forecast::Pipeline changed(const Replay& replay, const Change& change, Luck luck);

}  // namespace stoker::diagnose::forecasts
