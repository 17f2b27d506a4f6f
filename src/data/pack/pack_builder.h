#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/pack/description.h"
#include "data/pack/shard_writer.h"

namespace stoker::data {

struct PackLayout {
  bool shuffle = false;
  int copies = 1;
  std::uint64_t seed = 0;
  std::uint64_t shard_bytes = 256 << 20;
};

// All that decides a pack's content. Processes with the same plan work on the same shards.
struct PackPlan {
  std::vector<FieldSpec> fields;
  std::vector<std::string> classes;
  // For each sample, a number that changes when the sample does.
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
  std::span<const std::uint32_t> samples;
  std::unique_ptr<ShardWriter> writer;
};

struct PackOutcome {
  Description description;
  std::vector<SkippedSample> skipped;
  std::vector<std::string> audio_ending_early;
  bool was_there_already = false;
};

// Lets any number of threads, processes and hosts fill one pack, and a later run go on where they
// stopped. A shard's name holds the fingerprint of its content and appears only once it is whole,
// so locks merely keep the work from being done twice.
class PackBuilder {
 public:
  // Throws if `path` holds anything but this very pack or an unfinished one.
  PackBuilder(std::string path, PackPlan plan);

  std::size_t shard_count() const { return shards_.size(); }
  std::uint64_t shard_samples(std::size_t shard) const { return shards_[shard].samples.size(); }
  const std::vector<FieldSpec>& fields() const { return plan_.fields; }
  bool is_finished() const;
  bool is_written(std::size_t shard) const;

  // Has no writer if the shard is written, or someone else is writing it.
  ShardClaim claim(std::size_t shard) const;
  // Once every shard is written.
  PackOutcome finish() const;

 private:
  struct Shard {
    std::string file;
    std::span<const std::uint32_t> samples;
  };

  void plan_shards();
  void prepare_folder() const;
  PackOutcome gather_shards() const;
  void publish(const char* name, std::string_view text) const;
  void tidy_up() const;

  std::string path_;
  PackPlan plan_;
  std::vector<std::uint32_t> order_;  // Copy after copy.
  std::vector<Shard> shards_;
  std::string fingerprint_;
};

}  // namespace stoker::data
