#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "launch/task.h"

namespace stoker::launch {

// Inside a run's folder: the traces, logs and dumps that the job wrote at Stoker's request.
constexpr const char* kEvidenceFolder = "evidence";

// Where a run's files go.
struct RunFolder {
  std::string path;
  bool created = false;
  bool leads = true;  // False in all but the first of a launcher's tasks, which alone reports.
  std::string place;  // That this process has claimed there, if any.
  bool expects_others = false;
};

// The folder is taken or its name is a mistake, as against a disk that is full.
class WrongFolder : public Error {
 public:
  using Error::Error;
};

// Makes the folder that the user asked for, or joins the rest of the job there.
RunFolder requested_run_folder(const std::string& path,
                               const std::vector<std::string>& command = {});

// Makes a fresh folder under ./stoker-runs, or joins the other ranks of this run in theirs.
RunFolder default_run_folder(const std::vector<std::string>& command = {});

// Call when the run is over. From then on its recording is what keeps later runs out.
void leave(const RunFolder& folder);

// For a run that has left nothing there.
void abandon(const RunFolder& folder);

// Of the file that this process, or its recorder, writes.
std::string recording_path(const RunFolder& folder);

}  // namespace stoker::launch
