#pragma once

#include <vector>

// A training job, reduced to what decides its speed. Times are in milliseconds.
namespace stoker::forecast {

// What a thread needs for a piece of work, given a core of its own.
struct Cost {
  double cpu_ms = 0;
  double wait_ms = 0;
  double storage_ms = 0;

  double total_ms() const { return cpu_ms + wait_ms + storage_ms; }
  Cost operator+(const Cost& other) const {
    return {cpu_ms + other.cpu_ms, wait_ms + other.wait_ms, storage_ms + other.storage_ms};
  }
  Cost operator*(double factor) const {
    return {cpu_ms * factor, wait_ms * factor, storage_ms * factor};
  }
};

struct LoaderCosts {
  int workers = 0;
  int prefetch = 2;
  bool persistent = false;
  std::vector<Cost> fetches;  // Replayed round and round.

  // What workers add: for each batch, and for each worker in each pass.
  double send_ms = 0;
  double receive_ms = 0;
  Cost fork;
  Cost stop;
  Cost first_fetch;     // What a new worker's first fetch takes beyond the usual.
  double ready_ms = 0;  // From a pass's start until its new workers fetch.
};

enum class Act {
  Work,
  StartPass,
  Take,
  EndPass,
  Launch,       // Queues `device_ms` of work.
  AwaitDevice,  // Spins until the device has no more than `device_ms` left to do.
  Meet,         // Waits for the other ranks.
};

// One thing that the loop does.
struct Move {
  Act act = Act::Work;
  int subject = 0;  // A loader's index; for Work, whatever kind the caller gives it.
  Cost cost;
  double threads = 1;  // The cores that Work keeps busy.
  double device_ms = 0;
  int batches = 0;  // Of the pass that starts; 0 if it is left unfinished.
  bool is_model = false;
};

struct Rank {
  std::vector<Move> loop;  // Replayed round and round. Every rank meets equally often.
  std::vector<LoaderCosts> loaders;
};

struct Pipeline {
  std::vector<Rank> ranks;
  int steps = 1;  // In one round of a loop.
  double cores = 1;
  double other_threads = 0;  // Of other processes, which always want a core.
  double quota_cores = 1e9;
  double storage_lanes = 1e9;  // How many reads the storage serves at full speed.
  // How much slower the loop's own work is while another core is busy, for shared caches and
  // memory; and how much more a team of threads loses than the cores that are taken from it.
  double crowding = 0;
  double team_penalty = 0;
  // `cores` counts CPUs, and hyperthreads share a core: it does this much more work for two of
  // them.
  double cpus_per_core = 1;
  double gain_of_sharing = 1;
};

}  // namespace stoker::forecast
