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
  // The hook leaves the text of a notebook's cells in `cells_folder`.
  SourceKeeper(model::Run& run, std::string cells_folder)
      : run_(run), cells_folder_(std::move(cells_folder)) {}

  // `pid` is the process that ran the line: its directory resolves a relative name.
  void keep(const model::Frame& frame, int pid);
  void keep_new_frames(int pid);

 private:
  const std::vector<std::string>& lines_of(const std::string& file, int pid);

  model::Run& run_;
  std::string cells_folder_;
  std::size_t frames_seen_ = 0;
  std::size_t bytes_held_ = 0;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace stoker::launch
