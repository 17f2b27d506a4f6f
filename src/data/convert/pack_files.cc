#include "data/convert/pack_files.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "data/common/fail.h"
#include "data/common/file_stamp.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"
#include "data/convert/pack_check.h"
#include "data/convert/source_stamps.h"

namespace stoker::data {
namespace {

PackPlan plan_for(const FileSet& files, std::vector<std::uint64_t> fingerprints,
                  const PackFilesOptions& options) {
  PackPlan plan{.classes = files.classes(),
                .fingerprints = std::move(fingerprints),
                .bytes_per_sample = files.bytes_per_sample(),
                .layout = options.layout};
  for (const FieldSummary& field : files.fields()) plan.fields.push_back({field.name, field.kind});
  assign_codecs(options.codecs, plan.fields);
  return plan;
}

class FilePacker {
 public:
  FilePacker(const FileSet& files, const PackBuilder& builder, const SourceStamps& stamps,
             const PackFilesOptions& options)
      : files_(files),
        builder_(builder),
        stamps_(stamps),
        options_(options),
        progress_("packed", "sample", files.size() * options.layout.copies,
                  options.shows_progress) {}

  void fill() {
    std::vector<std::size_t> left(builder_.shard_count());
    std::iota(left.begin(), left.end(), 0);
    std::vector<char> is_ours(left.size());
    for (bool is_first_round = true; !builder_.is_finished(); is_first_round = false) {
      std::erase_if(left, [&](std::size_t shard) {
        if (!builder_.is_written(shard)) return false;
        if (is_ours[shard] == 0) progress_.add_found_done(builder_.samples_of(shard).size());
        return true;
      });
      if (left.empty()) break;
      // What is left is another process's, and falls to us if that one dies.
      if (!is_first_round) sleep_for(kSecond / 20);
      for_each_index(left.size(), options_.threads, [&](std::size_t index) {
        is_ours[left[index]] = static_cast<char>(try_shard(left[index]));
      });
    }
  }

 private:
  bool try_shard(std::size_t shard) {
    try {
      const ShardClaim claim = builder_.claim(shard);
      if (claim.writer) write(builder_.samples_of(shard), *claim.writer);
      return claim.writer != nullptr;
    } catch (...) {
      if (builder_.is_finished()) return false;  // Whoever finishes it removes the drafts.
      has_failed_ = true;
      throw;
    }
  }

  void write(std::span<const std::uint32_t> samples, ShardWriter& writer) {
    Arena arena;
    LooseSample sample;
    std::vector<Value> values(files_.fields().size());
    const Catalog& catalog = files_.catalog();
    if (catalog.records) catalog.records->prepare_to_read(samples);
    for (const std::uint32_t index : samples) {
      if (has_failed_) return;
      progress_.add(1);
      const auto key = [&] {
        return catalog.records ? catalog.describe(index)
                               : std::string(catalog.key(catalog.files_of(index)[0]));
      };
      arena.reset();
      try {
        files_.read_checked(index, arena, sample, values);
      } catch (const Error& error) {
        if (!options_.skip_bad) fail("{}. To leave bad samples out, add --skip-bad", error.what());
        writer.notes().skipped.push_back({key(), error.what()});
        continue;
      }
      if (sample.audio_ends_early) writer.notes().audio_ending_early.push_back(key());
      writer.add(values);
    }
    if (catalog.records) catalog.records->require_unchanged(samples);
    writer.notes().source_stamp = stamps_.stamp_of_all(samples);
    writer.commit();
  }

  const FileSet& files_;
  const PackBuilder& builder_;
  const SourceStamps& stamps_;
  const PackFilesOptions& options_;
  Progress progress_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

PackOutcome pack_files(const FileSet& files, const std::string& path,
                       const PackFilesOptions& options) {
  SourceStamps stamps = take_stamps(files.catalog(), options.threads, options.shows_progress);
  PackBuilder builder(path, plan_for(files, std::move(stamps.fingerprints), options));
  const bool was_finished = builder.adopt_finished();
  PackCheck check(files, builder, stamps, options);
  wait_for_next_tick(stamps.latest_status_change);
  while (true) {
    FilePacker(files, builder, stamps, options).fill();
    if (!check.passes()) continue;
    if (std::optional<PackOutcome> outcome = builder.finish()) {
      outcome->was_there_already = was_finished;
      return std::move(*outcome);
    }
  }
}

}  // namespace stoker::data
