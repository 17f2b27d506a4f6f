#include "data/loader/order.h"

#include <algorithm>
#include <numeric>

#include "data/pack/pack.h"

namespace stoker::data {
namespace {

using Samples = std::vector<std::uint32_t>;

enum Stream { kDraws, kSamples, kBlocks, kWindows, kBuckets };

std::uint64_t rank_share(std::uint64_t samples, const OrderOptions& options) {
  const std::uint64_t share = samples / options.world_size;
  const std::uint64_t rest = samples % options.world_size;
  if (options.even == Even::Drop) return share;
  return share + (rest > (options.even == Even::Pad ? 0 : options.rank) ? 1 : 0);
}

// Sorts each stretch by length, then shuffles its batches. One rank's batch is `group` samples.
void bucket(const Source& source, const OrderOptions& options, std::size_t group, Random random,
            std::span<std::uint32_t> samples) {
  std::vector<std::pair<std::uint64_t, std::uint32_t>> sorted;
  Samples batches;
  while (!samples.empty()) {
    // A last, short batch keeps its place and its random samples: were it the longest ones,
    // `drop_last` would drop those in every epoch.
    batches.resize(std::min<std::size_t>(options.bucket_batches, samples.size() / group));
    if (batches.empty()) return;
    sorted.clear();
    for (const std::uint32_t sample : samples.first(batches.size() * group))
      sorted.emplace_back(source.weight(sample, options.bucket_field), sample);
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](auto a, auto b) { return a.first < b.first; });
    std::iota(batches.begin(), batches.end(), 0);
    if (options.shuffle != Shuffle::None) random.shuffle(std::span(batches));
    for (std::size_t at = 0; at < sorted.size(); ++at)
      samples[at] = sorted[batches[at / group] * group + at % group].second;
    samples = samples.subspan(sorted.size());
  }
}

// Ranks take turns through one order, so at each step their batches are of like length.
Samples global_order(const Source& source, const OrderOptions& options, const Random& random) {
  Samples all(source.size());
  std::iota(all.begin(), all.end(), 0);
  if (options.shuffle == Shuffle::Global) random.stream(kSamples).shuffle(std::span(all));
  if (options.bucket_field >= 0)
    bucket(source, options, options.batch_size * options.world_size, random.stream(kBuckets), all);
  if (options.world_size == 1) return all;
  Samples mine(rank_share(all.size(), options));
  for (std::size_t at = 0; at < mine.size(); ++at)
    mine[at] = all[(at * options.world_size + options.rank) % all.size()];
  return mine;
}

// Each rank takes a stretch of the shuffled blocks, so that no two read the same bytes.
Samples block_order(const Source& source, const OrderOptions& options, std::uint64_t epoch,
                    const Random& random) {
  const Pack& pack = *source.pack();
  std::vector<Block> blocks =
      cut_into_blocks(pack, copy_for_epoch(pack, epoch), options.block_bytes);
  random.stream(kBlocks).shuffle(std::span(blocks));
  Samples all;
  all.reserve(source.size());
  for (const Block& block : blocks) {
    for (std::uint32_t at = 0; at < block.samples; ++at) all.push_back(block.first_sample + at);
  }

  Samples mine(rank_share(all.size(), options));
  const std::uint64_t start = options.even != Even::None
                                  ? options.rank * mine.size()
                                  : options.rank * (all.size() / options.world_size) +
                                        std::min(options.rank, all.size() % options.world_size);
  for (std::size_t at = 0; at < mine.size(); ++at) mine[at] = all[(start + at) % all.size()];

  // Half of the buffer is drawn from while the other half fills.
  const Description& description = pack.description();
  const double bytes = 1.0 * description.bytes() / description.copies / all.size() * mine.size();
  const std::uint64_t batches = divide_up(mine.size(), options.batch_size);
  const std::uint64_t windows =
      std::min(batches, 1 + static_cast<std::uint64_t>(2 * bytes / options.buffer_bytes));
  const auto window_start = [&](std::uint64_t window) {
    return mine.begin() + std::min(mine.size(), batches * window / windows * options.batch_size);
  };
  for (std::uint64_t window = 0; window < windows; ++window) {
    const std::span samples(window_start(window), window_start(window + 1));
    const Random own = random.stream(kWindows).stream(options.rank).stream(window);
    own.stream(kSamples).shuffle(samples);
    if (options.bucket_field >= 0)
      bucket(source, options, options.batch_size, own.stream(kBuckets), samples);
  }
  return mine;
}

}  // namespace

std::uint64_t copy_for_epoch(const Pack& pack, std::uint64_t epoch) {
  return epoch % pack.description().copies;
}

std::vector<Block> cut_into_blocks(const Pack& pack, std::uint64_t copy,
                                   std::uint64_t block_bytes) {
  const Description& description = pack.description();
  std::vector<Block> blocks;
  for (std::size_t shard = 0; shard < description.shards.size(); ++shard) {
    const ShardFooter& footer = description.shards[shard].footer;
    const std::uint64_t first = pack.first_sample(shard);
    if (first / description.samples != copy) continue;
    const std::uint64_t count =
        std::min(footer.samples, std::max<std::uint64_t>(1, footer.index_offset / block_bytes));
    for (std::uint64_t block = 0; block < count; ++block) {
      const std::uint64_t start = footer.samples * block / count;
      blocks.push_back({static_cast<std::uint32_t>(first + start),
                        static_cast<std::uint32_t>(footer.samples * (block + 1) / count - start)});
    }
  }
  return blocks;
}

std::uint64_t count_batches(std::uint64_t samples, const OrderOptions& options) {
  const std::uint64_t mine = rank_share(samples, options);
  return options.drop_last ? mine / options.batch_size : divide_up(mine, options.batch_size);
}

std::vector<std::uint32_t> epoch_order(const Source& source, const OrderOptions& options,
                                       std::uint64_t epoch) {
  const Random random = Random(options.seed).stream(epoch);
  Samples order = options.shuffle == Shuffle::Blocks ? block_order(source, options, epoch, random)
                                                     : global_order(source, options, random);
  order.resize(std::min(order.size(), count_batches(source.size(), options) * options.batch_size));
  return order;
}

Random epoch_draws(std::uint64_t seed, std::uint64_t epoch) {
  return Random(seed).stream(epoch).stream(kDraws);
}

}  // namespace stoker::data
