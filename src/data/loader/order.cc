#include "data/loader/order.h"

#include <algorithm>
#include <numeric>

#include "data/pack/pack.h"

namespace stoker::data {
namespace {

using Samples = std::vector<std::uint32_t>;

enum Stream { kDraws, kSamples, kBlocks, kWindows, kBuckets, kMixture };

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
      sorted.emplace_back(options.lengths ? (*options.lengths)[sample]
                                          : source.weight(sample, options.bucket_field),
                          sample);
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](auto a, auto b) { return a.first < b.first; });
    std::iota(batches.begin(), batches.end(), 0);
    if (options.shuffle != Shuffle::None) random.shuffle(std::span(batches));
    for (std::size_t at = 0; at < sorted.size(); ++at)
      samples[at] = sorted[batches[at / group] * group + at % group].second;
    samples = samples.subspan(sorted.size());
  }
}

std::uint64_t count_samples(const Source& source, const OrderOptions& options) {
  std::uint64_t quotas = 0;
  for (const MixedPart& part : options.mixture) quotas += part.quota;
  return !options.mixture.empty() ? quotas
         : options.subset         ? options.subset->size()
                                  : source.size();
}

// No sample of a part comes twice before all have come once.
Samples mixed(std::span<std::uint32_t> chosen, const OrderOptions& options, Random random) {
  Samples all;
  for (const MixedPart& part : options.mixture) {
    const std::span own = chosen.first(part.size);
    for (std::uint64_t left = part.quota; left > 0 && !own.empty();
         left -= std::min(left, part.size)) {
      random.shuffle(own);
      all.insert(all.end(), own.begin(), own.begin() + std::min(left, part.size));
    }
    chosen = chosen.subspan(part.size);
  }
  return all;
}

Samples samples_of_epoch(const Source& source, const OrderOptions& options, const Random& random) {
  Samples all = options.subset ? *options.subset : Samples(source.size());
  if (!options.subset) std::iota(all.begin(), all.end(), 0);
  if (!options.mixture.empty()) all = mixed(all, options, random.stream(kMixture));
  if (options.shuffle != Shuffle::None) random.stream(kSamples).shuffle(std::span(all));
  return all;
}

// All ranks' batches. Sorted by length, they are cut at the same places in every epoch, however the
// samples of one length are shuffled.
std::vector<std::span<const std::uint32_t>> cut_by_budget(Samples& all,
                                                          const OrderOptions& options) {
  const auto length_of = [&](std::uint32_t sample) {
    return std::max<std::uint64_t>((*options.lengths)[sample], 1);
  };
  if (options.shuffle != Shuffle::None) std::ranges::stable_sort(all, {}, length_of);
  std::vector<std::span<const std::uint32_t>> batches;
  std::uint64_t longest = 0;
  for (const std::uint32_t& sample : all) {
    longest = std::max(longest, length_of(sample));
    const std::size_t count = batches.empty() ? 0 : batches.back().size() + 1;
    if (count == 0 || count * longest > options.budget ||
        (options.batch_size > 1 && count > options.batch_size)) {
      batches.emplace_back(&sample, 1);
      longest = length_of(sample);
    } else {
      batches.back() = {batches.back().data(), count};
    }
  }
  return batches;
}

EpochPlan budget_plan(const Source& source, const OrderOptions& options, const Random& random) {
  Samples all = samples_of_epoch(source, options, random);
  std::vector<std::span<const std::uint32_t>> batches = cut_by_budget(all, options);
  if (options.shuffle != Shuffle::None) random.stream(kBuckets).shuffle(std::span(batches));
  EpochPlan plan;
  for (std::uint64_t at = 0; at < rank_share(batches.size(), options); ++at) {
    const auto batch = batches[(at * options.world_size + options.rank) % batches.size()];
    plan.samples.insert(plan.samples.end(), batch.begin(), batch.end());
    plan.ends.push_back(plan.samples.size());
  }
  return plan;
}

// Ranks take turns through one order, so at each step their batches are of like length.
Samples global_order(const Source& source, const OrderOptions& options, const Random& random) {
  Samples all = samples_of_epoch(source, options, random);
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
  // Each copy of a pack has an order of its own, and a subset's numbers are those of the first.
  auto [blocks, bytes_per_sample] = source.blocks(options.subset ? 0 : epoch, options.block_bytes);
  random.stream(kBlocks).shuffle(std::span(blocks));
  Samples all;
  all.reserve(source.size());
  for (const Block& block : blocks) {
    for (std::uint32_t at = 0; at < block.samples; ++at) all.push_back(block.first_sample + at);
  }

  if (options.subset) {
    std::vector<std::uint32_t> times(source.size());
    for (const std::uint32_t sample : *options.subset) ++times[sample];
    for (const std::uint32_t sample : std::exchange(all, {}))
      all.insert(all.end(), times[sample], sample);
    bytes_per_sample *= 1.0 * source.size() / all.size();
  }
  Samples mine(rank_share(all.size(), options));
  const std::uint64_t start = options.even != Even::None
                                  ? options.rank * mine.size()
                                  : options.rank * (all.size() / options.world_size) +
                                        std::min(options.rank, all.size() % options.world_size);
  for (std::size_t at = 0; at < mine.size(); ++at) mine[at] = all[(start + at) % all.size()];

  // Half of the buffer is drawn from while the other half fills.
  const double bytes = bytes_per_sample * mine.size();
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

std::uint64_t count_batches(const Source& source, const OrderOptions& options) {
  if (options.budget > 0) return budget_plan(source, options, Random(0)).ends.size();
  const std::uint64_t mine = rank_share(count_samples(source, options), options);
  return options.drop_last ? mine / options.batch_size : divide_up(mine, options.batch_size);
}

EpochPlan plan_epoch(const Source& source, const OrderOptions& options, std::uint64_t epoch) {
  const Random random = Random(options.seed).stream(epoch);
  if (options.budget > 0) return budget_plan(source, options, random);
  Samples order = options.shuffle == Shuffle::Blocks ? block_order(source, options, epoch, random)
                                                     : global_order(source, options, random);
  order.resize(std::min(order.size(), count_batches(source, options) * options.batch_size));
  return {std::move(order)};
}

Random epoch_draws(std::uint64_t seed, std::uint64_t epoch) {
  return Random(seed).stream(epoch).stream(kDraws);
}

}  // namespace stoker::data
