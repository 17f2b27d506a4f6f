#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "data/catalog/records.h"
#include "data/common/bytes.h"
#include "data/formats/value.h"

namespace stoker::data {

class BlockCache;
class FileSet;
class Pack;
class Store;

inline void give_up_if(bool stopped) {
  if (stopped) throw Error("the epoch was ended");
}

// One thread's way into a source, a batch at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  // Fills in a layout for each field of each sample.
  virtual void open(std::span<const std::uint32_t> samples, Layout* layouts,
                    const std::atomic<bool>& stopped) = 0;
  // Has the disk start on samples that some reader will open soon, if the disk is in use.
  virtual void expect(std::span<const std::uint32_t> samples) = 0;
  // Verified and decompressed. `place` is the sample's, in the batch.
  virtual std::string_view bytes(std::size_t place, std::size_t field, Arena& scratch) = 0;
  // Throws if what was read since `open` cannot be trusted.
  virtual void close() {}
};

// The chosen fields of a pack or of loose files.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::uint64_t size() const = 0;
  virtual const std::vector<FieldSummary>& fields() const = 0;
  virtual std::vector<std::string> classes() const = 0;
  // The field that the classes name, be it loaded or not; empty if that cannot be told.
  virtual std::string label_field() const = 0;
  virtual std::vector<std::string> notes() const { return {}; }
  virtual const Pack* pack() const { return nullptr; }

  struct Blocks {
    std::vector<Block> blocks;  // None if its samples do not lie together.
    double bytes_per_sample = 0;
  };
  virtual Blocks blocks(std::uint64_t /*epoch*/, std::uint64_t /*block_bytes*/) const { return {}; }
  // The memory that it would take for samples to be reached at random, if a stream holds them.
  virtual double streamed_bytes() const { return 0; }
  virtual bool has_weights() const { return true; }

  // With `blocks`, a pack is read from there rather than from its files.
  virtual std::unique_ptr<Reader> reader(BlockCache* blocks) const = 0;
  // Grows with the length of the field. It reads no value.
  virtual std::uint64_t weight(std::uint32_t sample, int field) const = 0;
  virtual std::string describe(std::uint32_t sample) const = 0;
};

// No `fields` means all.
std::unique_ptr<Source> open_pack_source(const std::string& path,
                                         const std::vector<std::string>& fields, bool always_verify,
                                         std::shared_ptr<Store> store = nullptr);
std::unique_ptr<Source> open_file_source(FileSet files);

// One after the other. They must have the same fields.
std::unique_ptr<Source> join_sources(std::vector<std::shared_ptr<const Source>> sources);

// The number to give for each label, by its text or its stored number in decimal.
using ClassNumbers = std::map<std::string, std::int64_t, std::less<>>;
std::unique_ptr<Source> with_renumbered_labels(std::shared_ptr<const Source> source,
                                               ClassNumbers numbers);

}  // namespace stoker::data
