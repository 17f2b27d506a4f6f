#pragma once

#include <string>
#include <vector>

#include "data/catalog/file_set.h"
#include "data/pack/pack_builder.h"

namespace stoker::data {

struct PackFilesOptions {
  std::vector<std::string> codecs;  // As `assign_codecs` takes them.
  PackLayout layout;
  bool skip_bad = false;
  int threads = 1;
  bool shows_progress = false;
};

// Returns when the pack is whole, whichever processes wrote it, and holds what the files do.
PackOutcome pack_files(const FileSet& files, const std::string& path,
                       const PackFilesOptions& options);

}  // namespace stoker::data
