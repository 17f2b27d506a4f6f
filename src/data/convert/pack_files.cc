#include "data/convert/pack_files.h"

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <numeric>

#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"

namespace stoker::data {
namespace {

std::uint64_t fingerprint(const Catalog& catalog, std::size_t sample) {
  std::uint64_t sum = 0;
  for (const Catalog::File& file : catalog.files_of(sample)) {
    struct stat status {};
    stat(catalog.path(file).c_str(), &status);  // Reading it will tell of a failure.
    const std::array<std::int64_t, 3> state = {status.st_size, status.st_mtim.tv_sec,
                                               status.st_mtim.tv_nsec};
    sum = checksum(bytes_of(state), checksum(catalog.name(file), sum));
    sum = checksum(catalog.roles[file.role].field, sum);
  }
  for (const Column& column : catalog.columns) sum = checksum(column.at(sample).bytes, sum);
  return sum;
}

PackPlan plan_for(const FileSet& files, const PackFilesOptions& options) {
  PackPlan plan{.classes = files.classes(),
                .fingerprints = std::vector<std::uint64_t>(files.size()),
                .bytes_per_sample = files.bytes_per_sample(),
                .layout = options.layout};
  for (const FieldSummary& field : files.fields()) plan.fields.push_back({field.name, field.kind});
  assign_codecs(options.codecs, plan.fields);
  Progress progress("listed", "sample", files.size(), options.shows_progress);
  constexpr std::size_t kRun = 1024;
  for_each_index(divide_up(files.size(), kRun), options.threads, [&](std::size_t run) {
    const std::size_t end = std::min(files.size(), (run + 1) * kRun);
    for (std::size_t sample = run * kRun; sample < end; ++sample)
      plan.fingerprints[sample] = fingerprint(files.catalog(), sample);
    progress.add(end - run * kRun);
  });
  return plan;
}

class FilePacker {
 public:
  FilePacker(const FileSet& files, const PackBuilder& builder, const PackFilesOptions& options)
      : files_(files),
        builder_(builder),
        options_(options),
        progress_("packed", "sample", files.size() * options.layout.copies,
                  options.shows_progress) {}

  void fill() {
    std::vector<std::size_t> left(builder_.shard_count());
    std::iota(left.begin(), left.end(), 0);
    std::vector<char> is_ours(left.size());
    for (bool is_first_round = true;; is_first_round = false) {
      std::erase_if(left, [&](std::size_t shard) {
        if (!builder_.is_written(shard)) return false;
        if (is_ours[shard] == 0) progress_.add_found_done(builder_.shard_samples(shard));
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
      if (claim.writer) write(claim.samples, *claim.writer);
      return claim.writer != nullptr;
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  }

  void write(std::span<const std::uint32_t> samples, ShardWriter& writer) {
    Arena arena;
    LooseSample sample;
    std::vector<Value> values(files_.fields().size());
    const Catalog& catalog = files_.catalog();
    for (const std::uint32_t index : samples) {
      if (has_failed_) return;
      progress_.add(1);
      const std::string_view key = catalog.key(catalog.files_of(index)[0]);
      arena.reset();
      try {
        files_.read_checked(index, arena, sample, values);
      } catch (const Error& error) {
        if (!options_.skip_bad) fail("{}. To leave bad samples out, add --skip-bad", error.what());
        writer.notes().skipped.push_back({std::string(key), error.what()});
        continue;
      }
      if (sample.audio_ends_early) writer.notes().audio_ending_early.emplace_back(key);
      writer.add(values);
    }
    writer.commit();
  }

  const FileSet& files_;
  const PackBuilder& builder_;
  const PackFilesOptions& options_;
  Progress progress_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

PackOutcome pack_files(const FileSet& files, const std::string& path,
                       const PackFilesOptions& options) {
  const PackBuilder builder(path, plan_for(files, options));
  const bool was_finished = builder.is_finished();
  FilePacker(files, builder, options).fill();
  PackOutcome outcome = builder.finish();
  outcome.was_there_already = was_finished;
  return outcome;
}

}  // namespace stoker::data
