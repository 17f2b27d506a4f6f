#include "data/loader/pipeline.h"

#include "base/file.h"
#include "data/catalog/file_set.h"
#include "data/catalog/walk.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/pack/format.h"

namespace stoker::data {
namespace {

// One that has lost its description is still no folder of samples.
bool is_meant_as_pack(const std::string& path) {
  return is_pack(path) || (path.ends_with(".pack") && is_folder(path));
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
  if (options.paths.size() == 1 && is_meant_as_pack(options.paths[0]))
    return open_pack_source(options.paths[0], options.fields, options.always_verify);
  Catalog catalog = open_catalog(options.paths, options.manifest_root);
  catalog.allow_unsupported(options.skip_unsupported, "skip_unsupported=True");
  FileSet files(std::move(catalog), {options.fields}, FileSet::Extras::Ignore);
  if (files.size() > kMostSamples) fail("there may be at most {} samples", kMostSamples);
  files.require_all_files();
  return open_file_source(std::move(files));
}

Pipeline::Pipeline(std::shared_ptr<const Source> source, PipelineOptions options)
    : source_(std::move(source)),
      options_(std::move(options)),
      recipe_(make_recipe(source_->fields(), options_.transforms, options_.pad_values)) {
  if (options_.order.shuffle == Shuffle::Blocks && source_->pack() == nullptr)
    fail("shuffle=\"blocks\" needs a pack; make one with `stoker data pack --shuffle`");
  if (options_.gives_lengths) refuse_false_lengths(source_->fields(), recipe_);
  if (options_.bucket_by.empty()) return;
  options_.order.bucket_field = index_by_name(source_->fields(), options_.bucket_by);
  if (options_.order.bucket_field < 0)
    fail("bucket_by names {}, which is not among the fields being loaded", options_.bucket_by);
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
