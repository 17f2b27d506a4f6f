#pragma once

#include <cstdint>
#include <vector>

#include "data/common/random.h"
#include "data/loader/source.h"

namespace stoker::data {

enum class Shuffle { None, Global, Blocks };
// How ranks come to have the same number of batches.
enum class Even { Pad, Drop, None };

using SampleList = std::shared_ptr<const std::vector<std::uint32_t>>;

// A stretch of the chosen samples, and how many of them an epoch takes.
struct MixedPart {
  std::uint64_t size = 0;
  std::uint64_t quota = 0;
};

struct OrderOptions {
  std::uint64_t batch_size = 1;
  Shuffle shuffle = Shuffle::None;
  std::uint64_t seed = 0;
  bool drop_last = false;
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  Even even = Even::Pad;
  int bucket_field = -1;
  std::uint64_t bucket_batches = 50;
  SampleList subset;  // Null for all.
  std::vector<MixedPart> mixture;
  SampleList lengths;        // Of the bucket field, for every sample, if they were measured.
  std::uint64_t budget = 0;  // For a batch's samples times its longest.
  std::uint64_t block_bytes = 8 << 20;
  std::uint64_t buffer_bytes = 512 << 20;
};

// Those of one copy, in order.
std::vector<Block> cut_into_blocks(const Pack& pack, std::uint64_t copy, std::uint64_t block_bytes);
std::uint64_t copy_for_epoch(const Pack& pack, std::uint64_t epoch);

// One rank's samples, batch after batch.
struct EpochPlan {
  std::vector<std::uint32_t> samples;
  std::vector<std::uint64_t> ends;  // Of each batch, unless all but the last are of one size.
};

// The same in every epoch.
std::uint64_t count_batches(const Source& source, const OrderOptions& options);

// Saved states rely on it never changing for given options.
EpochPlan plan_epoch(const Source& source, const OrderOptions& options, std::uint64_t epoch);

// For a sample's augmentation, whichever thread or rank draws it.
Random epoch_draws(std::uint64_t seed, std::uint64_t epoch);

}  // namespace stoker::data
