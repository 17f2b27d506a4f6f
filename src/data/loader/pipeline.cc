#include "data/loader/pipeline.h"

#include <numeric>
#include "base/file.h"

#include "base/units.h"
#include "data/catalog/file_set.h"
#include "data/catalog/walk.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/common/parallel.h"
#include "data/pack/format.h"

namespace stoker::data {
namespace {

// The product of the axes that vary, or else the first.
std::uint32_t length_of(const FieldRecipe& field, const Shape& shape) {
  const unsigned varying = field.varying_axes_of(shape);
  std::uint64_t length =
      varying == 0 && shape.rank > 0 ? shape.sizes[field.is_spectrogram ? shape.rank - 1 : 0] : 1;
  for (int axis = 0; axis < shape.rank; ++axis)
    length *= (varying >> axis & 1) != 0 ? shape.sizes[axis] : 1;
  return std::min<std::uint64_t>(length, UINT32_MAX);
}

void settle_shuffle(const Source& source, OrderOptions& order) {
  const bool has_blocks =
      order.shuffle != Shuffle::None && order.mixture.empty() && order.budget == 0;
  if (order.shuffle == Shuffle::Global && source.streamed_bytes() > order.buffer_bytes) {
    if (!has_blocks)
      fail(
          "Parquet and gzip are decoded a block at a time, and {} of them cannot be shuffled like "
          "this within buffer_bytes={}; raise that, or pack them",
          format_bytes(source.streamed_bytes()), order.buffer_bytes);
    order.shuffle = Shuffle::Blocks;
  }
  if (order.shuffle == Shuffle::Blocks &&
      (!has_blocks || source.blocks(0, order.block_bytes).blocks.empty()))
    fail(
        "shuffle=\"blocks\" needs a pack or shards, with no mix and no budget; make a pack with "
        "`stoker data pack --shuffle`");
}

// A stored FIELD_length takes the place of the true lengths, which seconds cannot do.
void refuse_false_lengths(const std::vector<FieldSummary>& fields, const Recipe& recipe) {
  for (const FieldRecipe& field : recipe.fields) {
    if (field.gives_length || field.varying_axes == 0 || !is_tensor(field.kind)) continue;
    const FieldSummary& length = fields[index_by_name(fields, field.name + "_length")];
    if (length.kind != Kind::Array || length.types.back() >= Type::Float16)
      fail(
          "field {} is {}, and would take the place of the true lengths of {}; leave it out of "
          "`fields`",
          length.name, length.type_text(), field.name);
  }
}

}  // namespace

std::unique_ptr<Source> open_source(const SourceOptions& options) {
  const auto store = std::make_shared<Store>(options.store);
  if (options.paths.size() == 1 && options.labels.empty() && options.tokens.length == 0 &&
      is_meant_as_pack(options.paths[0]))
    return open_pack_source(options.paths[0], options.fields, options.always_verify, store);
  Catalog catalog = options.labels.empty()
                        ? open_samples(options.paths, options.manifest_root, options.tokens, store)
                        : list_images(options.paths, options.labels);
  catalog.allow_unsupported(options.skip_unsupported, "skip_unsupported=True");
  FileSet files(std::move(catalog), {{options.fields.begin(), options.fields.end()}},
                FileSet::Extras::Ignore);
  if (files.size() > kMostSamples) fail("there may be at most {} samples", kMostSamples);
  files.require_all_files();
  return open_file_source(std::move(files));
}

Pipeline::Pipeline(std::shared_ptr<const Source> source, PipelineOptions options)
    : source_(std::move(source)),
      options_(std::move(options)),
      recipe_(make_recipe(source_->fields(), options_.transforms, options_.pad_values,
                          options_.channels_last)) {
  settle_shuffle(*source_, options_.order);
  if (options_.gives_lengths) refuse_false_lengths(source_->fields(), recipe_);
  if (!options_.bucket_by.empty())
    options_.order.bucket_field = field_to_bucket(options_.bucket_by);
  batches_ = count_batches(*source_, options_.order);
}

int Pipeline::field_to_bucket(const std::string& name) const {
  const int field = index_by_name(source_->fields(), name);
  if (field < 0) fail("bucket_by names {}, which is not among the fields being loaded", name);
  return field;
}

std::vector<std::uint32_t> Pipeline::measure(const std::string& name) const {
  constexpr std::size_t kRun = 64;
  const int field = field_to_bucket(name);
  const std::size_t width = recipe_.fields.size();
  std::vector<std::uint32_t> lengths(source_->size());
  for_each_index(divide_up(lengths.size(), kRun), options_.threads, [&](std::size_t run) {
    std::vector<std::uint32_t> samples(std::min(kRun, lengths.size() - run * kRun));
    std::iota(samples.begin(), samples.end(), run * kRun);
    std::vector<Layout> layouts(samples.size() * width);
    std::vector<ValuePlan> plans(width);
    source_->reader(nullptr)->open(samples, layouts.data(), false);
    for (std::size_t place = 0; place < samples.size(); ++place) {
      try {
        plan_sample(recipe_, &layouts[place * width], Random(0), plans.data());
      } catch (const Error& error) {
        fail("{}: {}", source_->describe(samples[place]), error.what());
      }
      lengths[samples[place]] = length_of(recipe_.fields[field], plans[field].shape);
    }
  });
  return lengths;
}

std::shared_ptr<BufferPool> Pipeline::pool() {
  constexpr std::size_t kHeldByTheUser = 2;
  const std::size_t batches = options_.threads + options_.prefetch + kHeldByTheUser;
  if (!pool_ || !pool_->is_in_its_process())
    pool_ = std::make_shared<BufferPool>(batches * recipe_.fields.size());
  return pool_;
}

Picker::Picker(std::shared_ptr<Pipeline> pipeline)
    : pipeline_(std::move(pipeline)),
      // Users gather many single samples, so these get no room to spare.
      builder_(pipeline_->source(), pipeline_->recipe(), nullptr, plain_buffer) {}

Batch Picker::pick(std::uint64_t sample, std::uint64_t seed) {
  if (sample >= pipeline_->source().size()) fail("there is no sample {}", sample);
  const auto number = static_cast<std::uint32_t>(sample);
  return builder_.build({&number, 1}, Random(seed), false);
}

}  // namespace stoker::data
