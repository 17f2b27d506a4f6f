#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "base/file.h"

namespace stoker::data {

// python/stoker/helper, in a process of its own. Parquet and object stores are read by Python
// libraries, and there they take nothing from the job's GIL. It starts at the first question.
class Helper {
 public:
  static constexpr int kConnections = 12;

  // `setup` is a JSON object for it.
  Helper(std::string python, std::string setup)
      : python_(std::move(python)), setup_(std::move(setup)) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  // `question` is a JSON list: a function's name and its arguments. Throws what the helper raised.
  std::string ask(const std::string& question);
  // Makes all waiting end with an error.
  void stop();

 private:
  void start();

  std::string python_;
  std::string setup_;
  std::mutex mutex_;
  std::condition_variable freed_;
  int pid_ = 0;
  std::vector<Fd> connections_;
  std::vector<int> idle_;
  bool is_stopped_ = false;
};

}  // namespace stoker::data
