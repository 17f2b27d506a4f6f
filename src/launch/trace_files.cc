#include "launch/trace_files.h"

#include <unistd.h>

#include "base/file.h"
#include "ingest/traces/labels.h"

namespace stoker::launch {

void mask_trace_files(model::Note& note) {
  const std::string stem = note.text("stem");
  if (stem.empty()) return;
  std::vector<std::string> paths = {stem + ".pt.trace.json", stem + ".xplane.pb"};
  const std::string tensorboard = stem + "/plugins/profile/";
  for (const std::string& date : list_folder(tensorboard)) {
    const std::string folder = tensorboard + date + "/";
    for (const std::string& name : list_folder(folder)) {
      if (name.ends_with(".xplane.pb")) paths.push_back(folder + name);
    }
  }
  for (const std::string& path : paths) {
    if (!exists(path) || ingest::mask_labels_in_file(path)) continue;
    unlink(path.c_str());
    note.fields["state"] = "skipped";
    note.fields["why"] = "its labels could not be masked";
  }
}

}  // namespace stoker::launch
