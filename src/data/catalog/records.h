#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stoker::data {

class SampleCollector;
struct Selection;

// A run of samples that lie together.
struct Block {
  std::uint32_t first_sample;
  std::uint32_t samples;
};

// Samples that lie many to a file: in tar shards, Parquet files or a file of tokens.
class Records {
 public:
  virtual ~Records() = default;

  virtual std::size_t size() const = 0;
  virtual void read(std::size_t sample, SampleCollector& collector) const = 0;
  // Starts on a read that will come soon.
  virtual void expect(std::size_t sample, const Selection& selection) const = 0;
  // Before and after a round of reads.
  virtual void prepare_to_read(std::span<const std::uint32_t> /*samples*/) const {}
  virtual void require_unchanged(std::span<const std::uint32_t> /*samples*/) const {}
  virtual std::string describe(std::size_t sample) const = 0;
  virtual const std::string& file_of(std::size_t sample) const = 0;

  virtual std::vector<Block> blocks(std::uint64_t block_bytes) const = 0;
  // That a sample takes while its block is being read.
  virtual double bytes_per_sample() const = 0;
  // Whether a whole block must be decoded to get at one sample.
  virtual bool is_streamed() const { return false; }
  // Whether `expect` always pays, and not only while a disk is being read.
  virtual bool is_slow_to_reach() const { return false; }
  // Grows with the field's length, and costs no read. Nothing if there is no such figure.
  virtual std::optional<std::uint64_t> weight(std::size_t sample, std::string_view field) const = 0;
};

std::shared_ptr<const Records> some_of(std::shared_ptr<const Records> all,
                                       std::span<const std::size_t> samples);

}  // namespace stoker::data
