#include "data/catalog/sample_files.h"

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/lists.h"
#include "data/formats/audio.h"
#include "data/formats/image.h"
#include "data/formats/npy.h"
#include "data/formats/text.h"
#include "data/formats/zip.h"

namespace stoker::data {
namespace {

class SampleCollector {
 public:
  SampleCollector(const Selection& selection, const Segment* segment, Arena& arena,
                  LooseSample& sample)
      : selection_(selection), segment_(segment), arena_(arena), sample_(sample) {}

  bool wanted(std::string_view name) {
    if (selection_.wants(name)) return true;
    sample_.unwanted.push_back(name);
    return false;
  }

  // A file that has this field itself knows better.
  void imply(std::string_view name, const Value& value) {
    if (index_by_name(sample_.values, name) < 0 && wanted(name))
      sample_.values.push_back({name, value});
  }

  void imply_sample_rate() {
    if (sample_rate_ != 0)
      imply("sample_rate", {{.type = Type::Int64}, arena_.keep(bytes_of(sample_rate_))});
  }

  // A manifest's column of this name takes the place of the file's own rate.
  void require_listed_rate() const {
    const int listed = index_by_name(sample_.values, "sample_rate");
    if (listed < 0 || sample_.values[listed].role != kImplied) return;
    const auto& [layout, bytes] = sample_.values[listed].value;
    if (layout.shape.rank > 0 || (layout.type != Type::Int64 && layout.type != Type::Float64))
      return;
    const double rate =
        layout.type == Type::Int64 ? load<std::int64_t>(bytes.data()) : load<double>(bytes.data());
    if (rate != sample_rate_)
      fail(
          "has a sample rate of {}, and the manifest's column sample_rate says {}; mend or rename "
          "that column",
          sample_rate_, rate);
  }

  void read_file(const std::string& path, const Role& role, int number) {
    if (role.format == Format::Npz) return read_members(InputFile(path), number);
    const bool is_wanted = wanted(role.field);
    if (!is_wanted && (role.format != Format::Audio || !selection_.wants("sample_rate"))) return;
    const Value value = role.format == Format::Audio
                            ? read_sound(InputFile(path))
                            : decode(InputFile(path).read_all(arena_), role);
    if (is_wanted) add(role.field, value, number);
  }

 private:
  Value decode(std::string_view bytes, const Role& role) {
    if (role.format == Format::Image) return read_image(bytes);
    if (role.format == Format::Text) return byte_string(Kind::Text, read_text(bytes, arena_));
    return read_array(role.field, bytes);
  }

  Value read_sound(const InputFile& file) {
    const Value audio = segment_ != nullptr ? read_audio(file, *segment_, arena_)
                                            : read_audio(file.read_all(arena_), arena_);
    if (sample_rate_ != 0) return audio;
    sample_rate_ = audio.layout.sample_rate;
    require_listed_rate();
    return audio;
  }

  Value read_array(std::string_view name, std::string_view bytes) {
    try {
      return read_npy(bytes, arena_);
    } catch (const ObjectArray& error) {
      fail(
          "field {} {}; leave it out with --drop {} (or a Loader's fields=), or convert it in "
          "Python with stoker.pack",
          name, error.what(), shell_quote(name));
    }
  }

  void read_members(const InputFile& file, int role) {
    const ZipReader zip(file, arena_);
    for (const ZipMember& member : zip.members()) {
      const std::string_view name = member.name();
      const int earlier = index_by_name(sample_.values, name);
      const bool is_in_manifest = earlier >= 0 && sample_.values[earlier].role == kImplied;
      if (is_in_manifest || !wanted(name)) continue;
      const std::string_view bytes = about(member.file_name, [&] { return zip.read(member); });
      add(name,
          member.is_npy() ? about(member.file_name, [&] { return read_array(name, bytes); })
                          : byte_string(Kind::Bytes, bytes),
          role);
    }
  }

  void add(std::string_view name, const Value& value, int role) {
    if (index_by_name(sample_.values, name) >= 0)
      fail(
          "its sample has a field {} already; give the two other names, by a middle suffix "
          "(1.mask.png) or by naming a source (mask=FOLDER)",
          name);
    sample_.values.push_back({name, value, role});
  }

  const Selection& selection_;
  const Segment* segment_;
  Arena& arena_;
  LooseSample& sample_;
  std::int64_t sample_rate_ = 0;
};

}  // namespace

bool Selection::wants(std::string_view field) const {
  return (keep.empty() || has(keep, field)) && !has(drop, field);
}

void read_loose_sample(const Catalog& catalog, std::size_t index, const Selection& selection,
                       const std::vector<bool>& roles, Arena& arena, LooseSample& sample) {
  sample.values.clear();
  sample.unwanted.clear();
  const Segment* segment = catalog.segments.empty() ? nullptr : &catalog.segments[index];
  SampleCollector collector(selection, segment, arena, sample);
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
