#include "data/catalog/sample_files.h"

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/image.h"
#include "data/formats/npy.h"
#include "data/formats/text.h"

namespace stoker::data {

const NamedValue* LooseSample::find(std::string_view name) const {
  if (places_.empty()) {
    const int place = index_by_name(values_, name);
    return place < 0 ? nullptr : &values_[place];
  }
  const auto place = places_.find(name);
  return place == places_.end() ? nullptr : &values_[place->second];
}

void LooseSample::add(const NamedValue& value) {
  constexpr std::size_t kMostSearched = 16;
  values_.push_back(value);
  for (std::size_t place = places_.size(); values_.size() > kMostSearched && place < values_.size();
       ++place)
    places_.emplace(values_[place].name, place);
}

void LooseSample::clear() {
  values_.clear();
  unwanted.clear();
  if (!places_.empty()) places_.clear();
}

bool SampleCollector::wanted(std::string_view name) {
  if (selection_.wants(name)) return true;
  sample_.unwanted.push_back(name);
  return false;
}

void SampleCollector::add(std::string_view name, const Value& value, int role) {
  if (sample_.find(name) != nullptr)
    fail(
        "its sample has a field {} already; give the two other names, by a middle suffix "
        "(1.mask.png) or by naming a source (mask=FOLDER)",
        name);
  sample_.add({name, value, role});
}

void SampleCollector::imply(std::string_view name, const Value& value) {
  if (sample_.find(name) == nullptr && wanted(name)) sample_.add({name, value});
}

void SampleCollector::imply_sample_rate() {
  if (sample_rate_ != 0)
    imply("sample_rate", {{.type = Type::Int64}, arena_.keep(bytes_of(sample_rate_))});
}

bool is_needed(Format format, std::string_view field, const Selection& selection) {
  return format == Format::Npz || selection.wants(field) ||
         (format == Format::Audio && selection.wants("sample_rate"));
}

void SampleCollector::read_file(const std::string& path, const Role& role, int number) {
  if (role.format == Format::Npz) {
    const InputFile file(path);
    return read_members(ZipReader(file, arena_), number);
  }
  const bool is_wanted = wanted(role.field);
  if (!is_needed(role.format, role.field, selection_)) return;
  const InputFile file(path);
  const Value value = role.format == Format::Audio && segment_ != nullptr
                          ? noting_rate(read_audio(file, *segment_, arena_))
                          : decode(file.read_all(arena_), role.format, role.field);
  if (is_wanted) add(role.field, value, number);
}

void SampleCollector::read_bytes(std::string_view bytes, Format format, std::string_view field) {
  if (format == Format::Npz) return read_members(ZipReader(bytes, arena_), 0);
  const Value value = decode(bytes, format, field);
  if (wanted(field)) add(field, value);
}

Value SampleCollector::decode(std::string_view bytes, Format format, std::string_view field) {
  if (format == Format::Audio) return noting_rate(read_audio(bytes, arena_));
  if (format == Format::Image) return read_image(bytes);
  if (format == Format::Text) return byte_string(Kind::Text, read_text(bytes, arena_));
  return read_array(field, bytes);
}

Value SampleCollector::noting_rate(const Value& audio) {
  if (sample_rate_ != 0) return audio;
  sample_rate_ = audio.layout.sample_rate;
  // A manifest's column of this name takes the place of the file's own rate.
  const NamedValue* listed = sample_.find("sample_rate");
  if (listed == nullptr || listed->role != kImplied) return audio;
  const auto& [layout, bytes] = listed->value;
  if (layout.shape.rank > 0 || (layout.type != Type::Int64 && layout.type != Type::Float64))
    return audio;
  const double rate =
      layout.type == Type::Int64 ? load<std::int64_t>(bytes.data()) : load<double>(bytes.data());
  if (rate != sample_rate_)
    fail(
        "has a sample rate of {}, and the manifest's column sample_rate says {}; mend or rename "
        "that column",
        sample_rate_, rate);
  return audio;
}

Value SampleCollector::read_array(std::string_view name, std::string_view bytes) {
  try {
    return read_npy(bytes, arena_);
  } catch (const ObjectArray& error) {
    fail(
        "field {} {}; leave it out with --drop {} (or a Loader's fields=), or convert it in Python "
        "with stoker.pack",
        name, error.what(), shell_quote(name));
  }
}

void SampleCollector::read_members(const ZipReader& zip, int role) {
  for (const ZipMember& member : zip.members()) {
    const std::string_view name = member.name();
    const NamedValue* earlier = sample_.find(name);
    if ((earlier != nullptr && earlier->role == kImplied) || !wanted(name)) continue;
    const std::string_view bytes = about(member.file_name, [&] { return zip.read(member); });
    add(name,
        member.is_npy() ? about(member.file_name, [&] { return read_array(name, bytes); })
                        : byte_string(Kind::Bytes, bytes),
        role);
  }
}

void read_loose_sample(const Catalog& catalog, std::size_t index, const Selection& selection,
                       const std::vector<bool>& roles, Arena& arena, LooseSample& sample) {
  sample.clear();
  const Segment* segment = catalog.segments.empty() ? nullptr : &catalog.segments[index];
  SampleCollector collector(selection, segment, arena, sample);
  if (catalog.records) {
    try {
      catalog.records->read(index, collector);
    } catch (const Error& error) {
      fail("{}: {}", catalog.describe(index), error.what());
    }
    return collector.imply_sample_rate();
  }

  const auto add_columns = [&] {
    for (const Column& column : catalog.columns) collector.imply(column.name, column.at(index));
  };
  if (!catalog.is_from_folders) add_columns();
  const auto files = catalog.files_of(index);
  for (const Catalog::File& file : files) {
    if (!roles[file.role]) continue;
    const std::string path = catalog.path(file);
    about(path, [&] { collector.read_file(path, catalog.roles[file.role], file.role); });
  }
  if (catalog.is_from_folders) add_columns();
  collector.imply_sample_rate();
  collector.imply("key", byte_string(Kind::Text, catalog.key(files[0])));
}

}  // namespace stoker::data
