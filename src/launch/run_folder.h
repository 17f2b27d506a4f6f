#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stoker::launch {

// Inside a run's folder: the traces, logs and dumps that the job wrote at Stoker's request.
constexpr const char* kEvidenceFolder = "evidence";

// Where a run's files go.
struct RunFolder {
  std::string path;
  bool created = false;
  bool leads = true;  // False in all but the first of a launcher's tasks, which alone reports.
};

// Makes the folder that the user asked for. Throws Error if it cannot, or if a run is there
// already.
RunFolder requested_run_folder(const std::string& path, const std::vector<std::string>& command = {});

// Makes a fresh folder under ./stoker-runs, or the one shared by a launcher's tasks.
RunFolder default_run_folder();

std::string host_name();

// Of the file that this process, or its recorder, writes.
std::string recording_path(const RunFolder& folder);

}  // namespace stoker::launch
