#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/loader/batch_builder.h"
#include "data/loader/order.h"
#include "data/records/records.h"

namespace stoker::data {

struct PipelineOptions {
  std::vector<TransformGroup> transforms;
  std::map<std::string, double> pad_values;
  OrderOptions order;
  std::string bucket_by;
  bool gives_lengths = false;  // Single samples come with none.
  bool channels_last = false;
  int threads = 1;
  int prefetch = 2;  // Batches beyond one for each thread.
};

struct SourceOptions {
  std::vector<std::string> paths;
  std::string manifest_root;
  std::vector<std::string> fields;
  bool always_verify = false;
  bool skip_unsupported = false;
  TokenWindows tokens;
  std::vector<std::int64_t> labels;  // If `paths` lists images.
  StoreOptions store;
};

std::unique_ptr<Source> open_source(const SourceOptions& options);

// All that a loader's epochs share.
class Pipeline {
 public:
  Pipeline(std::shared_ptr<const Source> source, PipelineOptions options);

  const Source& source() const { return *source_; }
  const Recipe& recipe() const { return recipe_; }
  const PipelineOptions& options() const { return options_; }
  std::uint64_t batches() const { return batches_; }
  // The length that a field will have, for every sample. Only a pack knows that without a read.
  std::vector<std::uint32_t> measure(const std::string& name) const;
  std::shared_ptr<BufferPool> pool();

 private:
  int field_to_bucket(const std::string& name) const;

  std::shared_ptr<const Source> source_;
  PipelineOptions options_;
  Recipe recipe_;
  std::uint64_t batches_ = 0;
  std::shared_ptr<BufferPool> pool_;
};

// Fetches single samples on the caller's thread.
class Picker {
 public:
  explicit Picker(std::shared_ptr<Pipeline> pipeline);

  const Pipeline& pipeline() const { return *pipeline_; }
  Batch pick(std::uint64_t sample, std::uint64_t seed);

 private:
  std::shared_ptr<Pipeline> pipeline_;
  BatchBuilder builder_;
};

}  // namespace stoker::data
