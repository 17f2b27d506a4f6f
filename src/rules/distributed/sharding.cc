#include "rules/distributed/distributed.h"

namespace stoker::rules {
namespace {

using Readers = std::vector<const Rank*>;

Readers readers_in(Job job) {
  Readers readers;
  for (const Rank& rank : job) {
    if (!rank.orders.empty()) readers.push_back(&rank);
  }
  return readers;
}

Finding wrong_data(Cause cause, const Readers& ranks, const Observation<Advice>& advice) {
  Finding finding{.cause = cause, .where = ranks.front()->loader_at, .impact = Impact::WrongData};
  for (const Rank* rank : ranks) finding.ranks.push_back(rank->diagnosis.rank);
  if (advice.kind == Advice::ShardOwnSampler && ranks.front()->sampler_at)
    finding.where = ranks.front()->sampler_at;
  finding.advise(advice, kChangesResults);
  return finding;
}

// Ranks that split a model between them are meant to share their data, and are left out.
Readers with_a_peer_among(const Readers& ranks) {
  std::set<int> numbers;
  for (const Rank* rank : ranks) numbers.insert(rank->diagnosis.rank);
  Readers kept = ranks;
  std::erase_if(kept, [&](const Rank* rank) {
    return std::ranges::none_of(rank->parallel.data_peers,
                                [&](int peer) { return numbers.contains(peer); });
  });
  return kept;
}

Observation<Advice> sampler_for(const Rank& rank) {
  const Loader::Order& order = rank.orders.front();
  if (order.is_own_sampler)
    return {Advice::ShardOwnSampler, order.sampler, rank.parallel.is_only_by_data,
            order.samples_batches};
  if (!rank.parallel.is_only_by_data) return Advice::ShardByDataGroup;
  return {Advice::UseDistributedSampler, order.samples_batches};
}

std::optional<Finding> same_samples(const Readers& ranks) {
  std::map<std::pair<std::string, std::string>, Readers> alike;
  for (const Rank* rank : ranks) {
    const Loader::Order& first = rank->orders.front();
    // The same indices mean other samples where each rank has loaded its own part.
    if (!first.checksums.empty())
      alike[{first.checksums, first.is_stream ? "" : first.dataset}].push_back(rank);
  }
  for (const auto& [order, same] : alike) {
    const Readers group = with_a_peer_among(same);
    if (group.empty()) continue;
    const bool is_stream = group.front()->orders.front().is_stream;
    Finding finding =
        wrong_data(Cause::UnshardedData, group,
                   is_stream ? Observation(Advice::ShardStream) : sampler_for(*group.front()));
    finding.show(Clue::SameBeginning, group.size(), is_stream);
    return finding;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> unsharded_data(Job job) {
  const Readers ranks = readers_in(job);
  if (ranks.empty()) return std::nullopt;
  if (auto finding = same_samples(ranks)) return finding;
  const Loader::Order& first = ranks.front()->orders.front();
  const int world_size = ranks.front()->collectives.world_size;
  const auto reads_all = [&](const Rank* rank) {
    return rank->orders.front().reads_all && rank->orders.front().dataset == first.dataset;
  };
  Finding finding = wrong_data(Cause::UnshardedData, ranks, sampler_for(*ranks.front()));
  if (!with_a_peer_among(ranks).empty() && !first.checksums.empty() && !first.is_stream &&
      std::ranges::all_of(ranks, reads_all)) {
    finding.take_form(Form::EachReadsAll);
    finding.show(Clue::SamplerOverAll, first.sampler,
                 only_if(ranks.front()->parallel.is_only_by_data, world_size));
    return finding;
  }
  if (first.shards <= world_size) return std::nullopt;
  finding.take_form(Form::UnreadShards);
  finding.show(Clue::TooManyShards, first.shards, world_size,
               Share{1 - ratio(world_size, first.shards)});
  return finding;
}

std::optional<Finding> stale_shuffle(Job job) {
  Readers stale = readers_in(job);
  // A script may peek at a batch before its first epoch, so it is the last two passes that count.
  std::erase_if(stale, [](const Rank* rank) {
    const Loader::Order& last = rank->orders.back();
    return rank->orders.size() < 2 || !last.shuffles || last.checksums.empty() ||
           rank->orders.end()[-2].checksums != last.checksums;
  });
  if (stale.empty()) return std::nullopt;
  Finding finding =
      wrong_data(Cause::StaleShuffle, stale,
                 {Advice::SetEpoch, stale.front()->orders.back().samples_batches
                                        ? 1 + stale.front()->orders.back().is_own_sampler
                                        : 0});
  finding.show(Clue::SameIndicesTwice);
  if (stale.front()->iterated_at) finding.where = stale.front()->iterated_at;
  if (stale.front()->epoch_set_at) finding.where = stale.front()->epoch_set_at;
  return finding;
}

}  // namespace stoker::rules
