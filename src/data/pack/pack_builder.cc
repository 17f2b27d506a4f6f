#include "data/pack/pack_builder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "base/text.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/random.h"

namespace stoker::data {
namespace {

constexpr std::uint64_t kShardsToShare = 32;
constexpr std::uint64_t kMostIndexNumbers = 2 << 20;  // That a writer holds in memory.
constexpr std::uint64_t kMostShards = 50'000;         // A reader maps each.

// A power of two, so that a small change to the source seldom moves the boundaries of shards.
std::uint64_t samples_per_shard(const PackPlan& plan) {
  const std::uint64_t samples = plan.fingerprints.size();
  const auto by_size =
      static_cast<std::uint64_t>(plan.layout.shard_bytes / std::max(1.0, plan.bytes_per_sample));
  const std::uint64_t count =
      std::min({by_size, std::max(plan.fewest_per_shard, samples / kShardsToShare),
                kMostIndexNumbers / first_column(plan.fields.size())});
  return std::max(std::bit_floor(count),
                  std::bit_ceil(divide_up(samples * plan.layout.copies, kMostShards)));
}

bool is_shard_name(std::string_view name) {
  constexpr std::size_t kStem = 22;
  return name.size() == kStem + kShardSuffix.size() && name.ends_with(kShardSuffix) &&
         name.find_first_not_of("0123456789abcdef-") == kStem;
}

std::string shard_name(std::size_t shard, std::uint64_t fingerprint) {
  return fmt::format("{:05}-{:016x}{}", shard, fingerprint, kShardSuffix);
}

void sync_folder(const std::string& path) {
  const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder) fsync(folder.get());
}

}  // namespace

void assign_codecs(const std::vector<std::string>& specs, std::vector<FieldSpec>& fields) {
  for (const std::string& spec : specs) {
    if (contains(spec, "=")) continue;
    for (FieldSpec& field : fields) field.codec = codec_named(spec);
  }
  for (const std::string& spec : specs) {
    const std::size_t equals = spec.rfind('=');
    if (equals == std::string::npos) continue;
    const int field = index_by_name(fields, spec.substr(0, equals));
    if (field < 0) fail("there is no field {} to give a codec to", spec.substr(0, equals));
    fields[field].codec = codec_named(spec.substr(equals + 1));
  }
}

PackBuilder::PackBuilder(std::string path, PackPlan plan)
    : path_(std::move(path)), plan_(std::move(plan)) {
  if (plan_.layout.copies < 1) fail("a pack needs at least one copy");
  if (plan_.layout.copies > 1 && !plan_.layout.shuffle)
    fail("copies in the same order are of no use; shuffle them");
  if (plan_.fingerprints.size() * plan_.layout.copies > kMostSamples)
    fail("a pack holds at most {} samples", kMostSamples);
  plan_shards();
  prepare_folder();
}

void PackBuilder::plan_shards() {
  std::string settings = fmt::format("{} {}", kPackVersion, plan_.layout.shuffle);
  for (const FieldSpec& field : plan_.fields)
    settings += fmt::format(" {} {} {}", json_string(field.name), name_of(field.kind),
                            name_of(field.codec));
  const std::uint64_t seed = checksum(settings);
  const std::size_t samples = plan_.fingerprints.size();
  const std::size_t per_shard = samples_per_shard(plan_);
  std::uint64_t whole = checksum(join(plan_.classes, "/"));

  order_.resize(samples * plan_.layout.copies);
  for (int copy = 0; copy < plan_.layout.copies; ++copy) {
    const std::span<std::uint32_t> order(order_.data() + copy * samples, samples);
    std::iota(order.begin(), order.end(), 0);
    // Not the stream that a Loader with the same seed shuffles by.
    if (plan_.layout.shuffle) Random(~plan_.layout.seed).stream(copy).shuffle(order);
    for (std::size_t start = 0; start < samples; start += per_shard) {
      const auto part = order.subspan(start, std::min(per_shard, samples - start));
      std::string content;
      for (const std::uint32_t sample : part) content += bytes_of(plan_.fingerprints[sample]);
      const std::uint64_t fingerprint = checksum(content, seed);
      shards_.push_back({part, fingerprint, shard_name(shards_.size(), fingerprint)});
      whole = checksum(shards_.back().file, whole);
    }
  }
  fingerprint_ = fmt::format("{:016x}", whole);
}

void PackBuilder::prepare_folder() {
  if (path_.empty()) fail("the pack needs a name");
  if (exists(path_) && !is_folder(path_)) fail("{} exists already; choose another name", path_);
  // Listed first: a peer makes the work folder before any other file, and removes it only once the
  // description is there.
  const bool was_empty = list_folder(path_).empty();
  if (!was_empty && !exists(path_ + kWorkFolder) && !exists(path_ + kDescriptionFile))
    fail("{} exists already, and is not empty; choose another name", path_);
  was_unfinished_ = !is_finished();
  if (!was_unfinished_) return;
  make_folders(path_ + kWorkFolder);
  // A shard that has a successor was found stale by an earlier run.
  for (std::size_t shard = 0; shard < shards_.size(); ++shard) {
    while (exists(path_ + "/" + shard_name(shard, shards_[shard].fingerprint + 1)))
      pass_over(shard);
  }
}

std::vector<std::string> PackBuilder::files() const {
  std::vector<std::string> files;
  files.reserve(shards_.size());
  for (const Shard& shard : shards_) files.push_back(shard.file);
  return files;
}

bool PackBuilder::is_finished() const { return exists(path_ + kDescriptionFile); }

bool PackBuilder::is_written(std::size_t shard) const {
  return exists(path_ + "/" + shards_[shard].file);
}

ShardClaim PackBuilder::claim(std::size_t shard) const try {
  if (is_written(shard) || is_finished()) return {};
  const std::string work = path_ + kWorkFolder;
  const std::string locks = work + "/locks";
  Fd lock(::open(locks.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock) throw system_error(locks);
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(shard);
  range.l_len = 1;
  // Any other failure means a file system without locks.
  if (fcntl(lock.get(), F_OFD_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES))
    return {};
  if (is_written(shard)) return {};
  return {std::move(lock),
          std::make_unique<ShardWriter>(path_ + "/" + file_of(shard), work, plan_.fields)};
} catch (const Error&) {
  if (!is_finished()) throw;
  return {};  // Whoever finished it has removed the work folder.
}

std::unique_ptr<StoredShard> PackBuilder::open(std::size_t shard) const {
  return std::make_unique<StoredShard>(path_ + "/" + file_of(shard), plan_.fields);
}

ShardNotes PackBuilder::notes_of(std::size_t shard) const {
  const InputFile file(path_ + "/" + file_of(shard));
  return read_notes(file, read_footer(file));
}

void PackBuilder::pass_over(std::size_t shard) {
  shards_[shard].file = shard_name(shard, ++shards_[shard].fingerprint);
}

void PackBuilder::refuse_finished(std::string_view difference) const {
  fail(
      "{} exists already, and was packed from other data or with other options: {}. Choose "
      "another name, or remove it",
      path_, difference);
}

bool PackBuilder::adopt_finished() {
  if (!is_finished()) return false;
  const Description found = read_description(path_);
  const auto is_same_field = [](const FieldSummary& stored, const FieldSpec& wanted) {
    return stored.name == wanted.name && stored.kind == wanted.kind;
  };
  if (found.samples + found.skipped != plan_.fingerprints.size())
    refuse_finished(fmt::format("it was made from {} samples, and now there are {}",
                                found.samples + found.skipped, plan_.fingerprints.size()));
  if (!std::ranges::equal(found.fields, plan_.fields, is_same_field))
    refuse_finished("it has other fields");
  if (json_list(found.classes, json_string) != json_list(plan_.classes, json_string))
    refuse_finished("it has other classes");
  if (found.shuffled != plan_.layout.shuffle ||
      std::cmp_not_equal(found.copies, plan_.layout.copies))
    refuse_finished("it is shuffled otherwise");
  if (found.shards.size() != shards_.size()) refuse_finished("its shards are of another size");
  for (std::size_t shard = 0; shard < shards_.size(); ++shard)
    shards_[shard].file = found.shards[shard].file;
  tidy_up();
  return true;
}

PackOutcome PackBuilder::gather_shards() const {
  PackOutcome outcome{{.copies = static_cast<std::uint64_t>(plan_.layout.copies),
                       .shuffled = plan_.layout.shuffle,
                       .source_fingerprint = fingerprint_,
                       .classes = plan_.classes}};
  Description& description = outcome.description;
  for (const FieldSpec& field : plan_.fields)
    description.fields.push_back({field.name, field.kind});
  std::vector<std::uint64_t> samples(plan_.layout.copies);
  for (std::size_t shard = 0; shard < shards_.size(); ++shard) {
    const std::size_t copy = shard / (shards_.size() / samples.size());
    const std::string path = path_ + "/" + shards_[shard].file;
    about(path, [&] {
      const InputFile file(path);
      const ShardFooter footer = read_footer(file);
      const ShardNotes notes = read_notes(file, footer);
      description.shards.push_back({shards_[shard].file, footer});
      samples[copy] += footer.samples;
      if (copy > 0) return;
      for (std::size_t field = 0; field < plan_.fields.size(); ++field)
        description.fields[field].include(notes.fields.at(field));
      outcome.skipped.insert(outcome.skipped.end(), notes.skipped.begin(), notes.skipped.end());
      outcome.audio_ending_early.insert(outcome.audio_ending_early.end(),
                                        notes.audio_ending_early.begin(),
                                        notes.audio_ending_early.end());
    });
  }
  if (samples[0] == 0) fail("{}: every sample is bad: {}", path_, outcome.skipped.at(0).reason);
  if (std::adjacent_find(samples.begin(), samples.end(), std::not_equal_to()) != samples.end())
    fail(
        "{}: a file could be read for one copy and not for another; remove the pack, and pack "
        "again",
        path_);
  description.samples = samples[0];
  description.skipped = outcome.skipped.size();
  return outcome;
}

void PackBuilder::publish(const char* name, std::string_view text) const {
  NewFile file(path_ + name, path_);
  file.write(text);
  file.sync();
  file.publish();
  sync_folder(path_);
}

// Shards that an earlier run wrote from other data are of no more use.
void PackBuilder::tidy_up() const {
  const std::string work = path_ + kWorkFolder;
  if (!was_unfinished_ && !exists(work)) return;
  for (const std::string& name : list_folder(path_)) {
    if (!is_shard_name(name)) continue;
    const std::size_t number = parse_integer<std::size_t>(name.substr(0, 5)).value_or(SIZE_MAX);
    if (number >= shards_.size() || shards_[number].file != name)
      unlink(fmt::format("{}/{}", path_, name).c_str());
  }
  for (const std::string& name : list_folder(work))
    unlink(fmt::format("{}/{}", work, name).c_str());
  rmdir(work.c_str());
}

void PackBuilder::seal(const PackOutcome& outcome) const {
  sync_folder(path_);
  std::string list;
  for (const SkippedSample& sample : outcome.skipped) list += to_json(sample) + '\n';
  // A run that was killed just here has left its own list.
  if (read_file(path_ + kSkippedFile, list.size()) != list && !is_finished())
    unlink((path_ + kSkippedFile).c_str());
  if (!list.empty()) publish(kSkippedFile, list);
  publish(kDescriptionFile, to_json(outcome.description));
}

std::optional<PackOutcome> PackBuilder::finish() {
  const std::vector<std::string> checked = files();
  try {
    if (!is_finished()) seal(gather_shards());
  } catch (const Error&) {
    if (!is_finished()) throw;
  }
  adopt_finished();
  if (files() != checked) return std::nullopt;
  return gather_shards();
}

}  // namespace stoker::data
