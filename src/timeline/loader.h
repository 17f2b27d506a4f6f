#pragma once

#include "model/result/diagnosis.h"
#include "timeline/loading_profile.h"

namespace stoker::timeline {

// One loader, over the steady state.
struct Loader {
  enum class Kind {
    DataLoader,
    Adopted,  // Another iterator that the hook times, which settings cannot reach.
    Native,   // stoker.Loader, whose threads run no Python.
    TfData,   // Its fetches are the calls that it makes to Python, if any.
    Traced,
  };

  struct Stage {
    std::string kind;  // As tf.data names it.
    model::Location where;
  };

  struct Storage {
    std::string mount;
    std::string type;
    std::string folder;
  };

  // What a pass began with, for comparing ranks and epochs.
  struct Order {
    std::string checksums;  // Empty if there are too few different ones to tell anything.
    std::string dataset;
    std::string sampler;
    bool is_stream = false;
    bool shuffles = false;
    bool reads_all = false;
    std::int64_t shards = 0;
    bool is_own_sampler = false;
    bool samples_batches = false;  // It was given as `batch_sampler`.
  };
  struct Reopening {
    model::Location where;
    double share = 0;  // Of loading, with closing it and finding things in it again.
  };
  struct Generator {
    enum class Kind { Numpy, Torch, Other };
    std::string name;  // Its variable, or its module if it is a global one.
    std::string path;  // The Python that leads to it in a worker; empty for a global one.
    Kind kind = Kind::Other;
    bool operator==(const Generator&) const = default;
  };
  struct RepeatedDraws {
    std::vector<Generator> generators;
    std::optional<model::Frame> seeded_at;  // The worker_init_fn.
    bool across_workers = false;
    bool across_epochs = false;
  };
  // One that an Arrow table stores as lists of lists.
  struct NestedColumn {
    std::string name;
    std::string shape;  // Of one item.
    std::string type;
  };

  int id = 0;
  Kind kind = Kind::DataLoader;
  model::LoaderName name;
  model::LoaderSummary summary;
  std::optional<model::Location> set_at;  // Where its settings can be changed.
  std::optional<model::Location> iterated_at;
  std::vector<const model::Process*> workers;
  bool in_background = false;       // Read by another thread than the training one.
  bool workers_take_turns = false;  // At a lock that they share, so that more would not help.

  int batches = 0;
  int training_batches = 0;
  int passes = 0;
  std::vector<model::Span> fetches;  // By start.
  std::vector<double> ms_between_batches;

  // Means for one batch.
  double fetch_ms = 0;
  double fetch_cpu_ms = 0;
  double collate_ms = 0;
  std::optional<double> samples_per_batch;
  std::optional<std::int64_t> tensors_per_batch;
  std::optional<double> batch_bytes;
  std::optional<double> requested_bytes;  // From storage or its cache.
  double storage_bytes = 0;

  std::optional<bool> draws_random;
  bool moves_shared_offset = false;
  LoadingProfile profile;
  // Where samples stand in for fetches: the share of the loop's waits in which one was going on.
  std::optional<double> waits_on_fetch;

  bool batches_are_on_cpu = false;
  bool is_swapped_out = false;
  std::string data_path;
  std::optional<Storage> storage;  // The one that was waited for most.
  int native_threads = 0;
  bool has_native_twins = false;  // `loader.native` could take it over, or has.
  std::vector<Stage> stages;      // In the pipeline's order.
  std::vector<Order> orders;
  std::optional<Reopening> reopening;
  std::optional<RepeatedDraws> repeated_draws;
  double share_in_helpers = 0;  // Of loading: its waits for its own threads, while they compute.
  std::optional<int> workers_cpus;  // Those that a worker's affinity allows.
  NestedColumn nested_column;
  std::optional<bool> gives_tuples;

  int prefetch() const;
  bool waits_for_disk() const;
  // Whether the loop waits during fetches that, on average, keep up with it.
  bool stalls_on_sampled_fetches(double use_ms) const;
  double usual_handover_ms() const;  // To pass one batch from a worker to the loop.
  double fetch_alone_ms() const;     // With a CPU to itself.
  // As `next(iter(loader))` in a loop does.
  bool abandons_passes() const { return passes * 2 > batches && summary.batches_per_epoch != 1; }
};

}  // namespace stoker::timeline
