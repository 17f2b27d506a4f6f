#pragma once

#include "data/catalog/catalog.h"
#include "data/store/object.h"

namespace stoker::data {

using ObjectList = std::vector<std::shared_ptr<const Object>>;

// Windows of a flat file of tokens.
struct TokenWindows {
  Type type = Type::UInt16;
  std::uint64_t length = 0;  // 0 if the source is no such file.
  std::uint64_t stride = 0;
  std::uint64_t header_bytes = 0;
};

// Any source but a pack: folders, a manifest, or tar shards, Parquet or token files by name or
// pattern, here or in an object store. Throws if there are no samples.
Catalog open_samples(const std::vector<std::string>& sources, const std::string& manifest_root,
                     const TokenWindows& tokens, const std::shared_ptr<Store>& store);

// Each of these gives the catalog its records, and any classes and notes.
void open_tar_shards(const ObjectList& shards, const std::shared_ptr<Store>& store,
                     Catalog& catalog);
void open_parquet_files(const ObjectList& files, const std::shared_ptr<Store>& store,
                        Catalog& catalog);
void open_token_files(const ObjectList& files, const TokenWindows& windows, Catalog& catalog);

// The part in which a sample lies, and its place there, given where each part ends.
std::pair<std::size_t, std::size_t> locate_in(const std::vector<std::uint64_t>& ends,
                                              std::size_t sample);

}  // namespace stoker::data
