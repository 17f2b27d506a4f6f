#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/catalog/sample_files.h"
#include "data/common/lists.h"

namespace stoker::data {

// Loose files as a data set: a catalog, and the fields that most of a few samples have.
class FileSet {
 public:
  enum class Extras { Ignore, Refuse };

  FileSet(Catalog catalog, Selection selection, Extras extras, std::size_t samples_to_try = 64);

  const Catalog& catalog() const { return catalog_; }
  const Selection& selection() const { return selection_; }
  std::size_t size() const { return catalog_.size(); }
  const std::vector<FieldSummary>& fields() const { return fields_; }
  double bytes_per_sample() const { return bytes_per_sample_; }
  // Empty unless the label is numbered by them.
  std::vector<std::string> classes() const;
  // Of the file that holds a field, or kImplied.
  int role_of(int field) const { return field_roles_[field]; }
  bool reads(const Catalog::File& file) const { return has(field_roles_, file.role); }

  // Fills `values` in the order of `fields`. Errors name the file.
  void read(std::size_t index, Arena& arena, LooseSample& sample, std::span<Value> values) const;
  // The same, and decodes images to see that they are whole.
  void read_checked(std::size_t index, Arena& arena, LooseSample& sample,
                    std::span<Value> values) const;
  // Throws now for a sample that lacks a file, rather than in the middle of an epoch.
  void require_all_files() const;

 private:
  void discover_fields(std::size_t samples_to_try);
  void check_selection(const std::vector<std::string>& unwanted);
  void choose_roles();
  void find_listed_lengths();
  void require_true_lengths(std::size_t index, std::span<const Value> values) const;

  Catalog catalog_;
  Selection selection_;
  Extras extras_;
  std::vector<FieldSummary> fields_;
  std::vector<int> field_roles_;
  std::vector<bool> roles_to_read_;
  // A field that is padded, and the manifest's column that has the name of its lengths.
  std::vector<std::pair<int, int>> listed_lengths_;
  double bytes_per_sample_ = 0;
};

}  // namespace stoker::data
