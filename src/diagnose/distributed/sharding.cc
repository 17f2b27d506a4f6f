#include "diagnose/distributed/sharding.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/distributed/collectives.h"

namespace stoker::diagnose {
namespace {

using model::Finding;
using Orders = std::vector<DataOrder>;

// Fewer could be the same by chance.
constexpr std::size_t kFewestIndices = 8;
constexpr const char* kUseDistributedSampler = "Pass sampler=DistributedSampler(dataset), with its default num_replicas and rank.";

Finding sharding_fault(const char* cause, std::string title, std::string evidence, const char* fix, const Orders& ranks) {
  Finding finding{cause, std::move(title), {}, ranks.front().made_at, {std::move(evidence)}, {{fix, true}}, model::Severity::Problem};
  for (const DataOrder& rank : ranks) finding.ranks.push_back(rank.rank);
  return finding;
}

// A stream of one repeated batch is made-up data, and shows nothing.
bool is_telling(const model::Note& pass) {
  const std::string order = pass.text("order");
  const std::vector<std::string_view> all = words(order);
  return std::set(all.begin(), all.end()).size() >= (pass.integer("iterable") == 1 ? 2 : kFewestIndices);
}

std::optional<Finding> same_samples(const Orders& ranks) {
  std::map<std::string, Orders> alike;
  for (const DataOrder& rank : ranks) {
    const model::Note& pass = rank.passes.front();
    // The same indices mean other samples where each rank has loaded its own part.
    if (is_telling(pass)) alike[pass.text("order") + (pass.integer("iterable") == 1 ? "" : "/" + pass.text("dataset"))].push_back(rank);
  }
  for (const auto& [order, group] : alike) {
    if (group.size() < 2) continue;
    const bool is_stream = group.front().passes.front().integer("iterable") == 1;
    return sharding_fault("unsharded-data", "Ranks train on the same samples",
                          fmt::format("{} begin with the same {}", count_of(std::ssize(group), "rank"), is_stream ? "batches" : "indices of the same data set"),
                          is_stream ? "Have the IterableDataset yield only its own rank's share." : kUseDistributedSampler, group);
  }
  return std::nullopt;
}

std::optional<Finding> whole_set_each(const Orders& ranks) {
  const model::Note& first = ranks.front().passes.front();
  const bool all_read_all = std::all_of(ranks.begin(), ranks.end(), [&](const DataOrder& rank) {
    const model::Note& pass = rank.passes.front();
    return (pass.integer("reads_all") == 1 || pass.integer("replicas") == 1) && pass.text("dataset") == first.text("dataset");
  });
  if (ranks.size() < 2 || !all_read_all || !is_telling(first) || first.integer("iterable") == 1) return std::nullopt;
  return sharding_fault("unsharded-data", "Every rank reads the whole data set",
                        fmt::format("each has a {} over all of it, so an epoch is {} epochs long", first.text("sampler"), ranks.front().world_size),
                        kUseDistributedSampler, ranks);
}

std::optional<Finding> unread_shards(const Orders& ranks) {
  const std::int64_t shards = ranks.front().passes.front().integer("replicas").value_or(0);
  const int world_size = ranks.front().world_size;
  if (shards <= world_size) return std::nullopt;
  return sharding_fault("unsharded-data", "Part of the data set is read by no rank",
                        fmt::format("the sampler splits it {} ways for {}, which leaves {} out", shards, count_of(world_size, "rank"),
                                    format_percent(1 - static_cast<double>(world_size) / shards)),
                        kUseDistributedSampler, ranks);
}

std::optional<Finding> stale_shuffle(const Orders& ranks) {
  Orders stale;
  std::copy_if(ranks.begin(), ranks.end(), std::back_inserter(stale), [](const DataOrder& rank) {
    // A script may peek at a batch before its first epoch, so it is the last two passes that count.
    const model::Note& last = rank.passes.back();
    return rank.passes.size() > 1 && last.integer("shuffles") == 1 && is_telling(last) && rank.passes.end()[-2].text("order") == last.text("order");
  });
  if (stale.empty()) return std::nullopt;
  Finding finding = sharding_fault("stale-shuffle", "Every epoch has the same order", "the DistributedSampler gave the same indices in two epochs",
                                   "Call sampler.set_epoch(epoch) before each epoch's loop.", stale);
  if (stale.front().iterated_at) finding.where = stale.front().iterated_at;
  return finding;
}

}  // namespace

DataOrder data_order_of(const Training& training, int rank) {
  DataOrder order{rank, world_size_of(training.process)};
  for (const model::Note* group : training.process.notes_on("process_group")) order.has_subgroups |= group->integer("size") != order.world_size;
  if (training.loaders.empty() || !training.loaders.front().summary.training || !training.steps.learns) return order;
  const Loader& loader = training.loaders.front();
  order.made_at = loader.summary.where;
  order.iterated_at = loader.iterated_at;
  for (const model::Note* note : training.process.notes_on("order")) {
    if (note->integer("id") == loader.id) order.passes.push_back(*note);
  }
  return order;
}

std::vector<Finding> sharding_faults(const Orders& ranks) {
  Orders seen;
  std::copy_if(ranks.begin(), ranks.end(), std::back_inserter(seen), [](const DataOrder& rank) { return !rank.passes.empty(); });
  std::vector<Finding> faults;
  if (seen.empty()) return faults;
  // Ranks that split a model between them are meant to share their data.
  const bool is_data_parallel = std::none_of(seen.begin(), seen.end(), [](const DataOrder& rank) { return rank.has_subgroups; });
  for (const auto rule : {same_samples, whole_set_each, unread_shards}) {
    if (auto fault = is_data_parallel && faults.empty() ? rule(seen) : std::nullopt) faults.push_back(std::move(*fault));
  }
  if (auto fault = stale_shuffle(seen)) faults.push_back(std::move(*fault));
  return faults;
}

}  // namespace stoker::diagnose
