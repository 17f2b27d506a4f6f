#pragma once

#include <cstdint>
#include <vector>

#include "data/common/random.h"
#include "data/loader/source.h"

namespace stoker::data {

enum class Shuffle { None, Global, Blocks };
// How ranks come to have the same number of batches.
enum class Even { Pad, Drop, None };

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
  std::uint64_t block_bytes = 8 << 20;
  std::uint64_t buffer_bytes = 512 << 20;
};

// A run of samples that lie together in one shard.
struct Block {
  std::uint32_t first_sample;
  std::uint32_t samples;
};

// Those of one copy, in order.
std::vector<Block> cut_into_blocks(const Pack& pack, std::uint64_t copy, std::uint64_t block_bytes);
std::uint64_t copy_for_epoch(const Pack& pack, std::uint64_t epoch);

std::uint64_t count_batches(std::uint64_t samples, const OrderOptions& options);

// This rank's samples, batch after batch. Saved states rely on it never changing for given options.
std::vector<std::uint32_t> epoch_order(const Source& source, const OrderOptions& options,
                                       std::uint64_t epoch);

// For a sample's augmentation, whichever thread or rank draws it.
Random epoch_draws(std::uint64_t seed, std::uint64_t epoch);

}  // namespace stoker::data
