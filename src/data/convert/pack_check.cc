#include "data/convert/pack_check.h"

#include <algorithm>

#include "data/common/fail.h"
#include "data/common/parallel.h"

namespace stoker::data {
namespace {

[[noreturn]] void refuse_changing_source(std::string_view what) {
  fail("{}: changed while it was being packed; when the data are at rest, run this again to resume",
       what);
}

}  // namespace

PackCheck::PackCheck(const FileSet& files, PackBuilder& builder, const SourceStamps& at_start,
                     const PackFilesOptions& options)
    : files_(files),
      builder_(builder),
      at_start_(at_start),
      options_(options),
      found_at_start_(list_folder(builder.path())),
      compared_(builder.shard_count()),
      was_rewritten_(builder.shard_count()) {}

void PackCheck::require_same_fingerprints(const SourceStamps& current) const {
  const std::vector<std::uint64_t>& planned = builder_.plan().fingerprints;
  const auto changed = std::ranges::mismatch(planned, current.fingerprints).in1;
  if (changed != planned.end())
    refuse_changing_source(files_.catalog().describe(changed - planned.begin()));
}

// Stamps miss some writes, such as those through a memory map, so they vouch for no older shard.
bool PackCheck::is_known_by_stamps(std::size_t shard) const {
  if (std::ranges::binary_search(found_at_start_, builder_.file_of(shard))) return false;
  const std::span<const std::uint32_t> samples = builder_.samples_of(shard);
  const auto is_unsettled = [&](std::uint32_t index) { return at_start_.is_unsettled[index] != 0; };
  if (std::ranges::any_of(samples, is_unsettled)) return false;
  try {
    const ShardNotes notes = builder_.notes_of(shard);
    return notes.source_stamp == at_start_.stamp_of_all(samples) &&
           (notes.skipped.empty() || options_.skip_bad);
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::uint32_t> PackCheck::compare(std::size_t shard, Progress& progress) const {
  const std::span<const std::uint32_t> samples = builder_.samples_of(shard);
  const std::unique_ptr<StoredShard> stored = builder_.open(shard);
  // An image that equals a stored one was decoded when that was packed.
  const auto read = stored->notes().skipped.empty() ? &FileSet::read : &FileSet::read_checked;
  Arena arena;
  LooseSample sample;
  std::vector<Value> values(files_.fields().size());
  std::uint64_t row = 0;
  for (const std::uint32_t index : samples) {
    progress.add(1);
    arena.reset();
    try {
      (files_.*read)(index, arena, sample, values);
    } catch (const Error&) {
      if (options_.skip_bad && !stored->notes().skipped.empty()) continue;
      return index;
    }
    if (row == stored->rows() || !stored->differing_fields(row++, values).empty()) return index;
  }
  return row == stored->rows() ? std::nullopt : std::optional(samples.back());
}

bool PackCheck::compare_all(const std::vector<std::size_t>& shards,
                            const std::vector<char>& was_touched, bool is_finished) {
  std::uint64_t total = 0;
  for (const std::size_t shard : shards) total += builder_.samples_of(shard).size();
  Progress progress("compared", "sample", total, options_.shows_progress);
  std::vector<char> is_stale(builder_.shard_count());
  for_each_index(shards.size(), options_.threads, [&](std::size_t index) {
    const std::size_t shard = shards[index];
    std::optional<std::uint32_t> differing;
    try {
      differing = compare(shard, progress);
    } catch (const Error&) {
      if (is_finished || was_rewritten_[shard] != 0) throw;
      is_stale[shard] = 1;  // It is damaged, or whoever finished the pack has removed it.
      return;
    }
    if (!differing) {
      compared_[shard] = builder_.file_of(shard);
      return;
    }
    const std::string sample = files_.catalog().describe(*differing);
    if (is_finished) builder_.refuse_finished(sample + " is not stored there as it is now");
    if (was_touched[shard] != 0 || was_rewritten_[shard] != 0) refuse_changing_source(sample);
    is_stale[shard] = 1;
  });
  for (const std::size_t shard : shards) {
    if (is_stale[shard] == 0) continue;
    builder_.pass_over(shard);
    was_rewritten_[shard] = 1;
  }
  return std::ranges::count(is_stale, 1) == 0;
}

bool PackCheck::passes() {
  const bool is_finished = builder_.adopt_finished();
  const SourceStamps current =
      take_stamps(files_.catalog(), options_.threads, options_.shows_progress);
  require_same_fingerprints(current);
  std::vector<char> was_touched(builder_.shard_count());
  std::vector<std::size_t> unproved;
  for (std::size_t shard = 0; shard < builder_.shard_count(); ++shard) {
    const std::span<const std::uint32_t> samples = builder_.samples_of(shard);
    const bool is_touched = current.stamp_of_all(samples) != at_start_.stamp_of_all(samples);
    was_touched[shard] = static_cast<char>(is_touched);
    if (is_touched || (compared_[shard] != builder_.file_of(shard) && !is_known_by_stamps(shard)))
      unproved.push_back(shard);
  }
  return compare_all(unproved, was_touched, is_finished);
}

}  // namespace stoker::data
