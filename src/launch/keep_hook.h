#pragma once

#include <string>
#include <vector>

namespace stoker::launch {

// Whether the command is a shell script, or the like, that may overwrite PYTHONPATH.
bool may_overwrite_python_path(std::vector<std::string> command);

// Writes the library of src/preload, which undoes that, and gives its path.
std::string write_keep_hook(const std::string& hook_folder);

}  // namespace stoker::launch
