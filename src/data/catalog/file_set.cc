#include "data/catalog/file_set.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/parallel.h"
#include "data/formats/image.h"

namespace stoker::data {
namespace {

constexpr std::size_t kMostFields = 1000;

struct SeenField {
  std::string name;
  FieldSummary summary;
  int role = kImplied;
  std::size_t samples = 1;
};

struct Trial {
  std::vector<SeenField> fields;
  std::vector<std::string> unwanted;
  std::string failure;
};

Trial try_sample(const Catalog& catalog, std::size_t index, const Selection& selection) {
  Arena arena;
  LooseSample sample;
  try {
    read_loose_sample(catalog, index, selection, std::vector(catalog.roles.size(), true), arena,
                      sample);
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
  Trial trial{.unwanted = {sample.unwanted.begin(), sample.unwanted.end()}};
  for (const auto& [name, value, role] : sample.values()) {
    trial.fields.push_back({std::string(name), {std::string(name), value.layout.kind}, role});
    trial.fields.back().summary.include(value.layout, value.bytes.size());
  }
  return trial;
}

// Fields of one name but of other kinds are counted apart.
class Tallies {
 public:
  void add(const SeenField& field) {
    const auto [place, added] =
        places_.try_emplace({field.name, field.summary.kind, field.role == kImplied}, seen.size());
    if (added) return seen.push_back(field);
    seen[place->second].summary.include(field.summary);
    ++seen[place->second].samples;
  }

  std::vector<SeenField> seen;

 private:
  std::map<std::tuple<std::string, Kind, bool>, std::size_t> places_;
};

}  // namespace

FileSet::FileSet(Catalog catalog, Selection selection, Extras extras, std::size_t samples_to_try)
    : catalog_(std::move(catalog)), selection_(std::move(selection)), extras_(extras) {
  discover_fields(samples_to_try);
  choose_roles();
  find_listed_lengths();
  const auto label = std::ranges::find_if(catalog_.named_labels, [&](const Catalog::Label& each) {
    return index_by_name(fields_, each.field) >= 0;
  });
  if (label == catalog_.named_labels.end()) return;
  catalog_.label_field = label->field;
  catalog_.classes = label->classes;
}

void FileSet::discover_fields(std::size_t samples_to_try) {
  const std::vector<std::size_t> chosen = catalog_.some_samples(samples_to_try);
  std::vector<Trial> trials(chosen.size());
  for_each_index(chosen.size(), reading_threads(), [&](std::size_t index) {
    trials[index] = try_sample(catalog_, chosen[index], selection_);
  });

  Tallies tallies;
  std::vector<SeenField>& seen = tallies.seen;
  Selection::Names unwanted;
  std::size_t readable = 0;
  for (const Trial& trial : trials) {
    readable += trial.failure.empty();
    if (trial.fields.size() > kMostFields)
      fail("{}: has more than the limit of {} fields", catalog_.origin, kMostFields);
    for (const SeenField& field : trial.fields) tallies.add(field);
    for (const std::string& name : trial.unwanted) {
      if (unwanted.size() < kMostFields) unwanted.insert(name);
    }
  }
  if (readable == 0) throw Error(trials[0].failure);

  // What is implied is small, and goes last so that it lies together in a pack.
  std::stable_partition(seen.begin(), seen.end(), [](auto& field) { return field.role >= 0; });
  for (const SeenField& field : seen) {
    const bool is_usual = 2 * field.samples >= readable || selection_.keep.contains(field.name);
    if (!is_usual || index_by_name(fields_, field.name) >= 0) continue;
    fields_.push_back(field.summary);
    field_roles_.push_back(field.role);
    fields_.back().stored_bytes = field.summary.stored_bytes / field.samples * size();
    bytes_per_sample_ += static_cast<double>(field.summary.stored_bytes) / field.samples;
  }
  check_selection({unwanted.begin(), unwanted.end()});
}

void FileSet::check_selection(const std::vector<std::string>& unwanted) {
  std::vector<std::string> known = unwanted;
  for (const FieldSummary& field : fields_) known.push_back(field.name);
  for (const std::string& name : selection_.keep) {
    if (!has(known, name))
      fail("{}: has no field {}; it has {}", catalog_.origin, name, join(known, ", "));
  }
  for (const std::string& name : selection_.drop) {
    if (!has(known, name))
      catalog_.notes.push_back(fmt::format(
          "the samples tried have no field {} to drop; they have {}", name, join(known, ", ")));
  }
  if (fields_.empty()) fail("{}: no field is left", catalog_.origin);
}

void FileSet::choose_roles() {
  for (int role = 0; role < static_cast<int>(catalog_.roles.size()); ++role) {
    // Only an npz file must be opened to learn that it holds nothing wanted.
    roles_to_read_.push_back(catalog_.roles[role].format != Format::Npz ||
                             selection_.keep.empty() || has(field_roles_, role));
  }
}

void FileSet::find_listed_lengths() {
  constexpr std::size_t kSamplesToTry = 8;
  std::vector<std::pair<int, int>> pairs;
  for (int field = 0; field < std::ssize(fields_); ++field) {
    const FieldSummary& summary = fields_[field];
    const int length = index_by_name(fields_, summary.name + "_length");
    const bool varies = summary.kind == Kind::Audio || summary.smallest != summary.largest;
    if (length >= 0 && field_roles_[length] == kImplied && is_tensor(summary.kind) && varies)
      pairs.emplace_back(field, length);
  }
  if (pairs.empty()) return;
  // A column that means something else is a fault of the manifest, and not of a few samples.
  Arena arena;
  LooseSample sample;
  std::vector<Value> values(fields_.size());
  for (const std::size_t index : spread_over(size(), kSamplesToTry)) {
    try {
      listed_lengths_.clear();
      read(index, arena, sample, values);
    } catch (const Error&) {
      continue;  // It is reported when its turn comes.
    }
    listed_lengths_ = pairs;
    require_true_lengths(index, values);
  }
  listed_lengths_ = pairs;
}

void FileSet::require_true_lengths(std::size_t index, std::span<const Value> values) const {
  for (const auto& [field, length] : listed_lengths_) {
    const Shape& shape = values[field].layout.shape;
    const auto& [listed, bytes] = values[length];
    const auto sizes =
        std::span(shape.sizes).first(values[field].layout.kind == Kind::Audio ? 1 : shape.rank);
    if (listed.type == Type::Int64 && listed.shape.rank == 0 &&
        has(sizes, load<std::int64_t>(bytes.data())))
      continue;
    fail(
        "{}: its column {} has the name under which batches give the true lengths of {}, and does "
        "not match {}, of shape {}; rename the column, or leave it out with --drop (or a Loader's "
        "fields=)",
        catalog_.origin, fields_[length].name, fields_[field].name, catalog_.describe(index),
        to_text(shape));
  }
}

std::vector<std::string> FileSet::classes() const {
  const int label = index_by_name(fields_, catalog_.label_field);
  const bool overridden = label >= 0 && field_roles_[label] != kImplied && !catalog_.records;
  return overridden ? std::vector<std::string>() : catalog_.classes;
}

void FileSet::read(std::size_t index, Arena& arena, LooseSample& sample,
                   std::span<Value> values) const {
  read_loose_sample(catalog_, index, selection_, roles_to_read_, arena, sample);
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const FieldSummary& usual = fields_[field];
    const NamedValue* found = sample.find(usual.name);
    if (found == nullptr || (found->role == kImplied) != (field_roles_[field] == kImplied))
      fail("{}: has no field {}, as other samples do", catalog_.describe(index), usual.name);
    values[field] = found->value;
    if (values[field].layout.kind != usual.kind)
      fail("{}: its field {} is {}, and that of other samples is {}", catalog_.describe(index),
           usual.name, name_of(values[field].layout.kind), name_of(usual.kind));
  }
  require_true_lengths(index, values);
  if (extras_ == Extras::Ignore || sample.values().size() == fields_.size()) return;
  for (const NamedValue& value : sample.values()) {
    if (index_by_name(fields_, value.name) < 0)
      fail("{}: has a field {}, which most samples lack (--drop {} leaves it out)",
           catalog_.describe(index), value.name, shell_quote(value.name));
  }
}

void FileSet::read_checked(std::size_t index, Arena& arena, LooseSample& sample,
                           std::span<Value> values) const {
  read(index, arena, sample, values);
  for (const NamedValue& named : sample.values()) {
    if (named.value.layout.kind != Kind::Image) continue;
    const auto files = catalog_.files_of(index);
    const auto file =
        std::find_if(files.begin(), files.end(), [&](auto& f) { return f.role == named.role; });
    about(file == files.end() ? catalog_.describe(index) : catalog_.path(*file),
          [&] { check_image(named.value, arena); });
  }
}

void FileSet::require_all_files() const {
  if (catalog_.records) return;
  Arena arena;
  LooseSample sample;
  std::vector<Value> values(fields_.size());
  for (std::size_t index = 0; index < size(); ++index) {
    const auto files = catalog_.files_of(index);
    const auto is_there = [&](int role) {
      return role == kImplied ||
             std::any_of(files.begin(), files.end(), [&](auto& file) { return file.role == role; });
    };
    if (std::all_of(field_roles_.begin(), field_roles_.end(), is_there)) continue;
    arena.reset();
    read(index, arena, sample, values);
  }
}

}  // namespace stoker::data
