#pragma once

#include <map>
#include <optional>
#include <vector>

#include "diagnose/loading_profile.h"
#include "diagnose/segments.h"
#include "model/diagnosis.h"

namespace stoker::diagnose {

// One loader, over the steady state.
struct Loader {
  int id = 0;
  model::LoaderSummary summary;
  std::optional<model::Location> iterated_at;
  std::optional<std::int64_t> tensors_per_batch;
  std::vector<const model::Process*> workers;
  bool is_tf_data = false;          // Its fetches are the calls that it makes to Python, if any.
  bool is_adopted = false;          // Not a DataLoader, so settings cannot reach it.
  bool in_background = false;       // Read by another thread than the training one.
  bool workers_take_turns = false;  // At a lock that they share, so that more would not help.

  int batches = 0;
  int training_batches = 0;
  int passes = 0;
  std::vector<const model::Span*> fetches;  // By start.
  std::vector<double> ms_between_batches;
  // Means for one batch.
  double fetch_ms = 0;
  double fetch_cpu_ms = 0;
  double collate_ms = 0;
  std::optional<double> samples_per_batch;
  std::optional<bool> draws_random;
  bool moves_shared_offset = false;
  LoadingProfile profile;

  double usual_handover_ms() const;  // To pass one batch from a worker to the loop.

  // As `next(iter(loader))` in a loop does.
  bool abandons_passes() const { return passes * 2 > batches && summary.batches_per_epoch != 1; }
};

std::vector<Loader> find_loaders(const model::Run& run, const model::Process& process,
                                 const Steps& steps, Interval window);

FetchStarts fetch_starts_of(const std::vector<Loader>& loaders);

}  // namespace stoker::diagnose
