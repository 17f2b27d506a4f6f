#pragma once

#include <map>
#include <string>

#include "base/file.h"

namespace stoker::launch {

// A private folder, in memory where possible, that holds the hook's code and the rings that it
// writes. Its name carries the supervisor's pid, which the hook authorises to read the job.
class HookFolder {
 public:
  // python/stoker/hook/core/options.py reads `options`.
  explicit HookFolder(const std::map<std::string, std::string>& options,
                      bool wants_preload = false);

  const std::string& path() const { return path_; }
  // The library that keeps the hook on PYTHONPATH; empty if it was not wanted or cannot be loaded.
  const std::string& preload() const { return preload_; }
  std::string rings_path() const { return path_ + "/rings"; }

  // The hook makes rings only while someone holds this.
  Fd take_recorder_lock() const;

  void remove() const;

 private:
  void fill(const std::map<std::string, std::string>& options);

  std::string path_;
  std::string preload_;
  Fd in_use_;
};

}  // namespace stoker::launch
