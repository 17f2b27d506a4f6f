#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/clock.h"
#include "data/catalog/catalog.h"

namespace stoker::data {

// The state of a catalog's files at one time.
struct SourceStamps {
  // For each sample, from its names, cells, sizes and modification times. Equal ones make equal
  // samples likely, so they name shards, but they prove nothing.
  std::vector<std::uint64_t> fingerprints;
  // For each sample, from those and all else that a write to its files would change.
  std::vector<std::uint64_t> stamps;
  // For each sample, whether a file of it may still be written to with no change to its stamp.
  std::vector<char> is_unsettled;
  Nanos latest_status_change = 0;

  std::uint64_t stamp_of_all(std::span<const std::uint32_t> samples) const;
};

SourceStamps take_stamps(const Catalog& catalog, int threads, bool shows_progress);

}  // namespace stoker::data
