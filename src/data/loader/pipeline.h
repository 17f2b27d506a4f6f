#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/loader/batch_builder.h"
#include "data/loader/order.h"

namespace stoker::data {

struct PipelineOptions {
  std::vector<TransformGroup> transforms;
  std::map<std::string, double> pad_values;
  OrderOptions order;
  std::string bucket_by;
  bool gives_lengths = false;  // Single samples come with none.
  int threads = 1;
  int prefetch = 2;  // Batches beyond one for each thread.
};

struct SourceOptions {
  std::vector<std::string> paths;
  std::string manifest_root;
  std::vector<std::string> fields;
  bool always_verify = false;
  bool skip_unsupported = false;
};

// A pack, folders or a manifest.
std::unique_ptr<Source> open_source(const SourceOptions& options);

// All that a loader's epochs share.
class Pipeline {
 public:
  Pipeline(std::shared_ptr<const Source> source, PipelineOptions options);

  const Source& source() const { return *source_; }
  const Recipe& recipe() const { return recipe_; }
  const PipelineOptions& options() const { return options_; }
  std::uint64_t batches() const { return count_batches(source_->size(), options_.order); }
  std::shared_ptr<BufferPool> pool();

 private:
  std::shared_ptr<const Source> source_;
  PipelineOptions options_;
  Recipe recipe_;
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
