#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/evidence/stacks.h"

namespace stoker::model {

// What a recording keeps of one of the user's files.
struct SourceFile {
  // Every line, without comments and with string literals emptied, since those may hold secrets.
  std::vector<std::string> code;
  // The lines that stacks and notes name, with their plain strings.
  std::map<int, std::string> text;
};

using Sources = std::map<std::string, SourceFile, std::less<>>;

// Python source without comments or the contents of strings, line for line. A number that could be
// a secret becomes "...".
std::string strip_literals(std::string_view python);

// False for a template or a configuration that was compiled to Python, whose values are not quoted.
bool is_python_file(std::string_view path);

// False for installed packages, the standard library, generated code and Stoker's hook.
bool is_user_file(std::string_view path);
bool is_hook_file(std::string_view path);

// The position in `stack` of the innermost user frame at or after `from`, or -1.
int innermost_user_frame(const Stack& stack, int from = 0);

// "torch/nn/modules/conv.py" for a library's file; other paths come back whole.
std::string_view import_path(std::string_view path);

}  // namespace stoker::model
