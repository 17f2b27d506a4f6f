#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/catalog/sample_files.h"
#include "data/formats/zip.h"

namespace stoker::data {

struct RepackOptions {
  Selection selection;
  bool compress = false;
  bool copy_others = false;
  bool skip_bad = false;
  int threads = 1;
  bool shows_progress = false;
};

struct RepackOutcome {
  std::uint64_t written = 0;
  std::uint64_t found_done = 0;
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
  std::uint64_t other_files = 0;
  std::vector<std::string> skipped;  // Each with its reason.
  std::vector<std::string> with_only_key_names;
  std::vector<std::string> never_dropped;
};

// `source` is an npz file or a folder of them. A file that is at the destination already is
// compared, never replaced, so running it again resumes it.
RepackOutcome repack(const std::string& source, const std::string& destination,
                     const RepackOptions& options);

// The bytes of an npz file with the selected members, each unchanged.
std::string rewrite_npz(const ZipReader& npz, const Selection& selection, bool compress);

}  // namespace stoker::data
