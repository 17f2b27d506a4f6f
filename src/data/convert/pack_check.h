#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/common/progress.h"
#include "data/convert/pack_files.h"
#include "data/convert/source_stamps.h"

namespace stoker::data {

// Shows that each shard holds what its files hold now. A shard written since this was made is
// known by its files' stamps, if those are settled; any other is compared byte for byte.
class PackCheck {
 public:
  PackCheck(const FileSet& files, PackBuilder& builder, const SourceStamps& at_start,
            const PackFilesOptions& options);

  // Once every shard is written. False if some were stale, and are to be written anew. Throws if
  // the source changed meanwhile, or if a finished pack differs from it.
  bool passes();

 private:
  void require_same_fingerprints(const SourceStamps& current) const;
  bool is_known_by_stamps(std::size_t shard) const;
  // The first sample that the shard does not hold as it is now.
  std::optional<std::uint32_t> compare(std::size_t shard, Progress& progress) const;
  bool compare_all(const std::vector<std::size_t>& shards, const std::vector<char>& was_touched,
                   bool is_finished);

  const FileSet& files_;
  PackBuilder& builder_;
  const SourceStamps& at_start_;
  const PackFilesOptions& options_;
  std::vector<std::string> found_at_start_;  // Sorted.
  std::vector<std::string> compared_;        // For each shard, the file that was found right.
  std::vector<char> was_rewritten_;
};

}  // namespace stoker::data
