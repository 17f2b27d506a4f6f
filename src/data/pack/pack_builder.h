#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/pack/description.h"
#include "data/pack/shard_writer.h"
#include "data/pack/stored_shard.h"

namespace stoker::data {

struct PackLayout {
  bool shuffle = false;
  int copies = 1;
  std::uint64_t seed = 0;
  std::uint64_t shard_bytes = 256 << 20;
};

// What a pack is to hold. Processes with the same plan work on the same shards.
struct PackPlan {
  std::vector<FieldSpec> fields;
  std::vector<std::string> classes;
  // For each sample, a number that is likely to change when the sample does.
  std::vector<std::uint64_t> fingerprints;
  double bytes_per_sample = 0;
  // No shard is made smaller than this merely to share out the work.
  std::uint64_t fewest_per_shard = 256;
  PackLayout layout;
};

// Each of `specs` is CODEC, for every field, or FIELD=CODEC.
void assign_codecs(const std::vector<std::string>& specs, std::vector<FieldSpec>& fields);

// The right to write one shard. It lapses when its holder dies.
struct ShardClaim {
  Fd lock;
  std::unique_ptr<ShardWriter> writer;
};

struct PackOutcome {
  Description description;
  std::vector<SkippedSample> skipped;
  std::vector<std::string> audio_ending_early;
  bool was_there_already = false;
};

// Lets any number of threads, processes and hosts fill one pack, and a later run go on where they
// stopped. A shard appears only once it is whole, and is never replaced, so locks merely keep the
// work from being done twice, and a shard that was checked stays as it was.
//
// A shard's name does not prove its content. The caller checks each against the source before
// `finish`.
class PackBuilder {
 public:
  // Throws if `path` holds anything but a pack, finished or not.
  PackBuilder(std::string path, PackPlan plan);
  PackBuilder(const PackBuilder&) = delete;
  PackBuilder& operator=(const PackBuilder&) = delete;

  const std::string& path() const { return path_; }
  const PackPlan& plan() const { return plan_; }
  std::size_t shard_count() const { return shards_.size(); }
  std::span<const std::uint32_t> samples_of(std::size_t shard) const {
    return shards_[shard].samples;
  }
  const std::string& file_of(std::size_t shard) const { return shards_[shard].file; }
  std::vector<std::string> files() const;
  bool is_finished() const;
  bool is_written(std::size_t shard) const;

  // Has no writer if the shard is written, someone else is writing it, or the pack is finished.
  ShardClaim claim(std::size_t shard) const;
  std::unique_ptr<StoredShard> open(std::size_t shard) const;
  ShardNotes notes_of(std::size_t shard) const;
  // Leaves a stale shard for `finish` to remove, and takes the next name for it. All processes
  // take the same one.
  void pass_over(std::size_t shard);

  // If the pack is finished, makes its shards the ones to check. Throws if it has another form.
  bool adopt_finished();
  [[noreturn]] void refuse_finished(std::string_view difference) const;
  // Once every shard is checked. Nothing if another process has finished the pack with other
  // shards, which are to be checked in their turn.
  std::optional<PackOutcome> finish();

 private:
  struct Shard {
    std::span<const std::uint32_t> samples;
    std::uint64_t fingerprint;
    std::string file;
  };

  void plan_shards();
  void prepare_folder();
  PackOutcome gather_shards() const;
  void publish(const char* name, std::string_view text) const;
  void seal(const PackOutcome& outcome) const;
  void tidy_up() const;

  std::string path_;
  PackPlan plan_;
  std::vector<std::uint32_t> order_;  // Copy after copy.
  std::vector<Shard> shards_;
  std::string fingerprint_;
  bool was_unfinished_ = false;
};

}  // namespace stoker::data
