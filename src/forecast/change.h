#pragma once

#include "forecast/assumptions.h"
#include "forecast/replay.h"

namespace stoker::forecast {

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
  Cut device;                           // Of the device's own work.
  std::vector<model::ChangeModel> model;
  std::optional<int> threads;
  std::optional<double> cores;
  bool without_neighbours = false;
  bool without_quota = false;
  // The share of the model's time that goes too: the cost of being watched, which cannot be seen.
  Cut relief;
  // How large a change it is, from 0 to 1. A loop whose rhythm changes much also runs its own work
  // at another speed.
  double size = 0;

  double cpu_slowdown = 1;

  void add(const Change& other);
};

Pipeline changed(const Replay& replay, const Change& change, Case which);

}  // namespace stoker::forecast
