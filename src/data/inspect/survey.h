#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/catalog/file_set.h"

namespace stoker::data {

// What a few samples from all over a data set show of it.
struct Survey {
  std::uint64_t samples = 0;
  std::map<std::string, std::uint64_t> files_by_extension;
  std::size_t classes = 0;
  std::vector<std::string> notes;

  std::size_t tried = 0;
  std::vector<std::string> broken;  // The reasons, which name the files.
  std::vector<std::string> with_only_key_names;
  std::vector<std::string> object_fields;

  // Of the samples that could be read.
  Catalog sound;
  std::vector<FieldSummary> fields;
  std::vector<std::string> file_paths;
  double file_bytes_per_sample = 0;

  double files_per_sample() const {
    return sound.records ? 1 : 1.0 * file_paths.size() / sound.size();
  }
};

// Reads up to `most` samples, and fewer if the storage is slow or they are large.
Survey survey(const Catalog& catalog, std::size_t most);

}  // namespace stoker::data
