#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "data/loader/buffers.h"
#include "data/loader/source.h"
#include "data/transforms/sample_plan.h"

namespace stoker::data {

// One field of every sample in a batch: a tensor, or strings of bytes laid end to end.
struct BatchField {
  Type type = Type::UInt8;
  Shape shape;  // Of one sample's slot.
  Buffer data;
  int length_axes = 0;
  Buffer lengths;  // int64, `length_axes` for each sample.
  std::string strings;
  std::vector<std::size_t> string_ends;
};

struct Batch {
  std::size_t size = 0;
  std::vector<BatchField> fields;
};

using Allocate = std::function<Buffer(std::size_t)>;

// Belongs to one thread.
class BatchBuilder {
 public:
  BatchBuilder(const Source& source, const Recipe& recipe, BlockCache* blocks, Allocate allocate);

  // Gives up with an error soon after `stopped` is set. The disk may start on `later` meanwhile.
  Batch build(std::span<const std::uint32_t> samples, const Random& draws,
              const std::atomic<bool>& stopped, std::span<const std::uint32_t> later = {},
              bool draws_by_place = false);

 private:
  Batch assemble(const Random& draws, bool draws_by_place, const std::atomic<bool>& stopped);
  void require_alike(std::size_t field, std::size_t place) const;
  void lay_out(std::size_t field, BatchField& out);
  void write_sample(std::size_t place, Batch& batch);
  template <typename Work>
  void for_sample(std::size_t place, const Work& work) const;

  const Source& source_;
  const Recipe& recipe_;
  std::size_t width_;
  std::unique_ptr<Reader> reader_;
  Allocate allocate_;
  Arena scratch_;
  std::span<const std::uint32_t> samples_;
  std::vector<Layout> layouts_;
  std::vector<ValuePlan> plans_;
  std::vector<Padding> paddings_;
  std::vector<std::size_t> slot_bytes_;
};

}  // namespace stoker::data
