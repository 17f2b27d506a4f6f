#pragma once

#include <map>
#include <optional>
#include <string>

#include "probe/python/layout.h"

namespace stoker::probe::python {

struct Interpreter {
  std::string version;
  Layout layout;
  Address runtime = 0;
  Address code_type = 0;
};

// Identifies the program image that a process runs: forks share it, and exec changes it.
std::string image_of(int pid);

// Finds CPython in processes, remembering the files and images that it has already examined.
class Locator {
 public:
  // Nothing if the process is not Python, or not yet. Throws Error if it is and cannot be read.
  std::optional<Interpreter> find(int pid);

 private:
  // Addresses as in the file. `runtime` is 0 if the file holds no interpreter.
  struct Symbols {
    Address first_segment = 0;
    Address runtime = 0;
    Address code_type = 0;
    Address version = 0;
    bool is_python = false;
    bool at_least_310 = false;
  };

  static Symbols read_symbols(const std::string& path);
  static std::optional<Interpreter> interpreter_at(int pid, const Symbols& symbols,
                                                   Address mapped_at);

  std::map<std::string, Symbols> files_;
  std::map<std::string, Interpreter> images_;
};

}  // namespace stoker::probe::python
