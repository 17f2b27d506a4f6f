#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence/run.h"

namespace stoker::launch {

// Copies the user's source into the run as its lines come up, since the files may be edited or
// gone by the time the recording is read.
class SourceKeeper {
 public:
  explicit SourceKeeper(model::Run& run) : run_(run) {}

  // `pid` is the process that ran the line: its directory resolves a relative name.
  void keep(const model::Frame& frame, int pid);
  void keep_new_frames(int pid);

 private:
  const std::vector<std::string>& lines_of(const std::string& file, int pid);

  model::Run& run_;
  std::size_t frames_seen_ = 0;
  std::size_t bytes_held_ = 0;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace stoker::launch
