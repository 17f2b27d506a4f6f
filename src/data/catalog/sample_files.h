#pragma once

#include <set>
#include <unordered_map>

#include "data/catalog/catalog.h"
#include "data/common/files.h"
#include "data/formats/zip.h"

namespace stoker::data {

struct Selection {
  using Names = std::set<std::string, std::less<>>;

  Names keep;  // Empty for all.
  Names drop;

  bool wants(std::string_view field) const {
    return (keep.empty() || keep.contains(field)) && !drop.contains(field);
  }
};

// The role of a value that was in no file.
constexpr int kImplied = -1;

struct NamedValue {
  std::string_view name;
  Value value;
  int role = kImplied;
};

class LooseSample {
 public:
  std::vector<std::string_view> unwanted;  // Names of the other fields that it has.
  bool audio_ends_early = false;

  const std::vector<NamedValue>& values() const { return values_; }
  // Null if it has no such field.
  const NamedValue* find(std::string_view name) const;
  void add(const NamedValue& value);
  void clear();

 private:
  std::vector<NamedValue> values_;
  // By name, once there are so many that a search would cost more.
  std::unordered_map<std::string_view, std::size_t> places_;
};

// Gathers the wanted fields of one sample. Names and bytes must last as long as the arena's.
class SampleCollector {
 public:
  SampleCollector(const Selection& selection, const Segment* segment, Arena& arena,
                  LooseSample& sample)
      : selection_(selection), segment_(segment), arena_(arena), sample_(sample) {}

  const Selection& selection() const { return selection_; }
  Arena& arena() { return arena_; }

  // Notes the name if it is not.
  bool wanted(std::string_view name);
  void add(std::string_view name, const Value& value, int role = 0);
  // A file that has this field itself knows better.
  void imply(std::string_view name, const Value& value);
  void imply_sample_rate();
  void read_file(const std::string& path, const Role& role, int number);
  // The bytes of a file that lay inside another.
  void read_bytes(std::string_view bytes, Format format, std::string_view field);

 private:
  Value decode(std::string_view bytes, Format format, std::string_view field);
  Value noting_rate(const Value& audio);
  Value read_array(std::string_view name, std::string_view bytes);
  void read_members(const ZipReader& zip, int role);

  const Selection& selection_;
  const Segment* segment_;
  Arena& arena_;
  LooseSample& sample_;
  std::int64_t sample_rate_ = 0;
};

// Whether a file of this role must be read for those fields.
bool is_needed(Format format, std::string_view field, const Selection& selection);

// Reads the wanted fields, opening only files whose role is marked in `roles`. Errors name the
// file.
void read_loose_sample(const Catalog& catalog, std::size_t index, const Selection& selection,
                       const std::vector<bool>& roles, Arena& arena, LooseSample& sample);

}  // namespace stoker::data
