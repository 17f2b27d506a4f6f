#include "data/loader/batch_builder.h"

#include <algorithm>

#include "base/units.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr double kLargestBatchField = 64e9;

// Several batches are under way at once, so one of a few megabytes will not stay in the cache.
bool passes_cache(std::size_t slot_bytes, std::size_t samples) {
  return slot_bytes >= (16 << 10) && slot_bytes * samples >= (1 << 20);
}

}  // namespace

BatchBuilder::BatchBuilder(const Source& source, const Recipe& recipe, BlockCache* blocks,
                           Allocate allocate)
    : source_(source),
      recipe_(recipe),
      width_(recipe.fields.size()),
      reader_(source.reader(blocks)),
      allocate_(std::move(allocate)),
      paddings_(width_),
      slot_bytes_(width_) {}

template <typename Work>
void BatchBuilder::for_sample(std::size_t place, const Work& work) const {
  try {
    work();
  } catch (const Error& error) {
    fail("{}: {}", source_.describe(samples_[place]), error.what());
  }
}

Batch BatchBuilder::build(std::span<const std::uint32_t> samples, const Random& draws,
                          const std::atomic<bool>& stopped, std::span<const std::uint32_t> later,
                          bool draws_by_place) {
  samples_ = samples;
  layouts_.resize(samples.size() * width_);
  plans_.resize(layouts_.size());
  Batch batch;
  try {
    reader_->open(samples, layouts_.data(), stopped);
    reader_->expect(later);
    batch = assemble(draws, draws_by_place, stopped);
  } catch (const Error&) {
    reader_->close();  // If a file was cut, that is the true cause.
    throw;
  }
  reader_->close();
  return batch;
}

Batch BatchBuilder::assemble(const Random& draws, bool draws_by_place,
                             const std::atomic<bool>& stopped) {
  for (std::size_t place = 0; place < samples_.size(); ++place) {
    for_sample(place, [&] {
      const Random own = draws.stream(samples_[place]);
      plan_sample(recipe_, &layouts_[place * width_], draws_by_place ? own.stream(place) : own,
                  &plans_[place * width_]);
    });
  }
  Batch batch{samples_.size(), std::vector<BatchField>(width_)};
  for (std::size_t field = 0; field < width_; ++field) {
    if (recipe_.fields[field].way != FieldRecipe::Way::Strings) lay_out(field, batch.fields[field]);
  }
  for (std::size_t place = 0; place < samples_.size(); ++place) {
    give_up_if(stopped);
    write_sample(place, batch);
  }
  for (std::size_t field = 0; field < width_; ++field) {
    auto& sizes = batch.fields[field].shape.sizes;
    if (recipe_.fields[field].channels_last)
      std::rotate(sizes.begin(), sizes.begin() + 1, sizes.begin() + 3);
  }
  return batch;
}

void BatchBuilder::require_alike(std::size_t field, std::size_t place) const {
  const auto refuse = [&](std::string_view what, const auto& first, const auto& other,
                          std::string_view advice) {
    fail("field {} has mixed {} in one batch: {} in {}, and {} in {}{}", recipe_.fields[field].name,
         what, first, source_.describe(samples_[0]), other, source_.describe(samples_[place]),
         advice);
  };
  const std::size_t at = place * width_ + field;
  if (plans_[at].sample_rate != plans_[field].sample_rate)
    refuse("sample rates", plans_[field].sample_rate, plans_[at].sample_rate,
           "; Resample() would give them one");
  if (plans_[at].type != plans_[field].type)
    refuse("types", name_of(plans_[field].type), name_of(plans_[at].type),
           "; ToFloat() would give them one");
  if (plans_[at].shape.rank != plans_[field].shape.rank ||
      (layouts_[at].kind == Kind::Audio && !recipe_.fields[field].is_spectrogram &&
       plans_[at].shape.sizes[1] != plans_[field].shape.sizes[1]))
    refuse("shapes", to_text(plans_[field].shape), to_text(plans_[at].shape),
           layouts_[at].kind == Kind::Audio ? "; ToMono() would give them one channel" : "");
}

void BatchBuilder::lay_out(std::size_t field, BatchField& out) {
  const FieldRecipe& recipe = recipe_.fields[field];
  const Shape& first = plans_[field].shape;
  out.type = plans_[field].type;
  out.shape = first;
  // Loose files are judged by a few of them, so a batch can show more variety than was known.
  unsigned varying = recipe.varying_axes_of(first);
  for (std::size_t place = 1; place < samples_.size(); ++place) {
    require_alike(field, place);
    const Shape& shape = plans_[place * width_ + field].shape;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape.sizes[axis] == first.sizes[axis]) continue;
      out.shape.sizes[axis] = std::max(out.shape.sizes[axis], shape.sizes[axis]);
      varying |= recipe.way == FieldRecipe::Way::Picture ? 0b110U
                 : recipe.way == FieldRecipe::Way::Mask  ? 0b11U
                                                         : 1U << axis;
    }
  }

  slot_bytes_[field] = out.shape.elements() * size_of(out.type);
  const double bytes = static_cast<double>(slot_bytes_[field]) * samples_.size();
  if (bytes > kLargestBatchField)
    fail("field {} would take {} in one batch, past the limit of {}", recipe.name,
         format_bytes(bytes), format_bytes(kLargestBatchField));
  out.data = allocate_(slot_bytes_[field] * samples_.size());
  if (varying != 0 || recipe.way == FieldRecipe::Way::Mask)
    paddings_[field] = about(recipe.name, [&] { return Padding(recipe.pad_value, out.type); });
  if (varying == 0 || !recipe.gives_length) return;

  out.length_axes = std::popcount(varying);
  out.lengths = allocate_(samples_.size() * out.length_axes * sizeof(std::int64_t));
  auto* length = reinterpret_cast<std::int64_t*>(out.lengths.get());
  for (std::size_t place = 0; place < samples_.size(); ++place) {
    for (int axis = 0; axis < first.rank; ++axis) {
      if ((varying >> axis & 1) != 0) *length++ = plans_[place * width_ + field].shape.sizes[axis];
    }
  }
}

void BatchBuilder::write_sample(std::size_t place, Batch& batch) {
  for (std::size_t field = 0; field < width_; ++field) {
    const FieldRecipe& recipe = recipe_.fields[field];
    const std::size_t at = place * width_ + field;
    BatchField& out = batch.fields[field];
    scratch_.reset();
    std::string_view bytes = reader_->bytes(place, field, scratch_);
    const std::int64_t new_rate =
        recipe.is_rate_of < 0 ? 0 : plans_[place * width_ + recipe.is_rate_of].sample_rate;
    if (new_rate != 0 && layouts_[at].type == Type::Int64 && bytes.size() == sizeof new_rate)
      bytes = bytes_of(new_rate);
    if (recipe.way == FieldRecipe::Way::Strings) {
      out.string_ends.push_back((out.strings += bytes).size());
      continue;
    }
    const Destination slot{out.data.get() + place * slot_bytes_[field],
                           passes_cache(slot_bytes_[field], samples_.size())};
    if (recipe.way == FieldRecipe::Way::Array && !recipe.is_transformed && !slot.passes_cache &&
        bytes.size() == slot_bytes_[field]) {
      bytes.copy(slot.data, bytes.size());
      continue;
    }
    for_sample(place, [&] {
      write_value(recipe, {layouts_[at], bytes}, plans_[at], out.shape, paddings_[field], slot,
                  scratch_);
    });
  }
}

}  // namespace stoker::data
