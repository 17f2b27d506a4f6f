#include "data/inspect/survey.h"

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "base/clock.h"
#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/common/random.h"
#include "data/formats/key_names.h"
#include "data/formats/npy.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

constexpr Nanos kSurveyTime = 3 * kSecond;
constexpr std::uint64_t kSurveyBytes = 96 << 20;
constexpr std::size_t kFewestSurveyed = 3;

// Finds what would stop the samples from being read as fields at all.
class FirstLook {
 public:
  FirstLook(const Catalog& catalog, Survey& survey) : catalog_(catalog), survey_(survey) {}

  // The samples that there was time for, less those that hold only key names.
  std::vector<std::size_t> look_at(std::vector<std::size_t> samples) {
    Random(0).shuffle(std::span(samples));  // So that stopping early favours no part.
    const Nanos deadline = now() + kSurveyTime;
    std::vector<std::size_t> kept;
    for_each_index(samples.size(), reading_threads(), [&](std::size_t index) {
      if (index >= kFewestSurveyed && (now() > deadline || bytes_ > kSurveyBytes)) return;
      bool is_kept = true;
      for (const Catalog::File& file : catalog_.files_of(samples[index])) is_kept &= look_at(file);
      const std::lock_guard lock(mutex_);
      ++survey_.tried;
      if (is_kept) kept.push_back(samples[index]);
    });
    std::sort(kept.begin(), kept.end());
    std::sort(survey_.object_fields.begin(), survey_.object_fields.end());
    std::sort(survey_.with_only_key_names.begin(), survey_.with_only_key_names.end());
    return kept;
  }

 private:
  bool look_at(const Catalog::File& listed) {
    const Role& role = catalog_.roles[listed.role];
    if (role.format == Format::Audio && !catalog_.segments.empty()) return true;
    const std::string path = catalog_.path(listed);
    try {
      Arena arena;
      const InputFile file(path);
      bytes_ += file.size();
      const std::string_view bytes = file.read_all(arena);
      if (role.format == Format::Npy) note_objects(role.field, bytes);
      if (role.format == Format::Npz) return look_into(ZipReader(bytes, arena), path);
    } catch (const Error&) {
      // Reading it as a sample will say what is wrong.
    }
    return true;
  }

  bool look_into(const ZipReader& npz, const std::string& path) {
    for (const ZipMember& member : npz.members()) {
      if (member.is_compressed()) bytes_ += member.size;
      if (member.is_npy()) note_objects(member.name(), npz.read(member));
    }
    const bool is_damaged = holds_only_key_names(npz);
    const std::lock_guard lock(mutex_);
    if (is_damaged) survey_.with_only_key_names.push_back(path);
    return !is_damaged;
  }

  void note_objects(std::string_view field, std::string_view npy) {
    if (!read_npy_header(npy).has_objects) return;
    const std::lock_guard lock(mutex_);
    if (!has(survey_.object_fields, field)) survey_.object_fields.emplace_back(field);
  }

  const Catalog& catalog_;
  Survey& survey_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> bytes_ = 0;
};

void read_as_samples(const FileSet& files, Survey& survey) {
  for (const FieldSummary& field : files.fields())
    survey.fields.push_back({field.name, field.kind});
  std::vector<std::size_t> sound;
  Arena arena;
  LooseSample sample;
  std::vector<Value> values(files.fields().size());
  for (std::size_t index = 0; index < files.size(); ++index) {
    try {
      arena.reset();
      files.read_checked(index, arena, sample, values);
    } catch (const Error& error) {
      survey.broken.emplace_back(error.what());
      continue;
    }
    sound.push_back(index);
    for (std::size_t field = 0; field < values.size(); ++field)
      survey.fields[field].include(values[field].layout, values[field].bytes.size());
  }
  if (sound.empty()) fail("none of the samples tried can be read: {}", survey.broken.at(0));
  survey.sound = files.catalog().subset(sound);
}

std::size_t records_to_try(const Records& records, std::size_t most) {
  return std::max<double>(std::min<double>(most, kSurveyBytes / records.bytes_per_sample()),
                          std::min(most, kFewestSurveyed));
}

// Segments share their recordings.
double share_of_a_file(const Catalog& catalog) {
  if (catalog.segments.empty()) return 1;
  std::unordered_set<std::string> paths;
  for (const Catalog::File& file : catalog.files) paths.insert(catalog.path(file));
  return 1.0 * paths.size() / catalog.files.size();
}

}  // namespace

Survey survey(const Catalog& catalog, std::size_t most) {
  Survey survey{.samples = catalog.size(), .notes = catalog.notes};
  for (const Catalog::File& file : catalog.files)
    ++survey.files_by_extension[lower_case(extension_of(catalog.name(file)))];

  std::unordered_set<const std::string*> containers;
  for (const Block& block :
       catalog.records ? catalog.records->blocks(kSurveyBytes) : std::vector<Block>()) {
    const std::string& file = catalog.records->file_of(block.first_sample);
    if (containers.insert(&file).second)
      ++survey.files_by_extension[lower_case(extension_of(file.substr(0, file.find('?'))))];
  }
  const auto samples = FirstLook(catalog, survey)
                           .look_at(catalog.some_samples(
                               catalog.records ? records_to_try(*catalog.records, most) : most));
  if (samples.empty())
    throw Error(
        key_names_warning("every sample tried, such as " + survey.with_only_key_names.at(0)));
  const FileSet files(catalog.subset(samples),
                      {.drop = {survey.object_fields.begin(), survey.object_fields.end()}},
                      FileSet::Extras::Refuse);
  survey.classes = files.classes().size();
  read_as_samples(files, survey);
  if (catalog.records) survey.file_bytes_per_sample = catalog.records->bytes_per_sample();
  const double own_share = share_of_a_file(catalog);
  for (const Catalog::File& file : survey.sound.files) {
    const std::string& path = survey.file_paths.emplace_back(survey.sound.path(file));
    survey.file_bytes_per_sample +=
        own_share * about(path, [&] { return InputFile(path).size(); }) / survey.sound.size();
  }
  return survey;
}

}  // namespace stoker::data
