#include "launch/keep_hook.h"

#include <algorithm>

#include "base/file.h"
#include "base/pattern.h"
#include "base/text.h"

namespace stoker::launch {
namespace {

constexpr unsigned char kKeepHookLibrary[] = {
#include "keep_hook.inc"
};
constexpr std::size_t kLargestScriptBytes = 1 << 20;

}  // namespace

bool may_overwrite_python_path(std::vector<std::string> command) {
  // What it reads in, or another script that it runs, may do so too.
  static const Pattern may_set(R"(PYTHONPATH|(^|[\s;&|])(source|\.)\s+\S|\.(ba)?sh\b)");
  if (file_name(command.front()) == "make") command.emplace_back("Makefile");
  static const Pattern shell(R"(^((ba|da|z|k)?sh|env|make|nohup|time|timeout)$)");
  const bool is_shell = shell.found_in(file_name(command.front()));
  if (!is_shell) command.resize(1);
  return std::ranges::any_of(command, [&](const std::string& word) {
    const std::optional<std::string> script = read_file(word, kLargestScriptBytes);
    if (!script) return is_shell && may_set.found_in(word);
    const std::string_view first_line = std::string_view(*script).substr(0, script->find('\n'));
    return !contains(*script, {"\0", 1}) && (is_shell || !contains(first_line, "python")) &&
           may_set.found_in(*script);
  });
}

std::string write_keep_hook(const std::string& hook_folder) {
  std::string path = hook_folder + "/keep_hook.so";
  write_new_file(path, {reinterpret_cast<const char*>(kKeepHookLibrary), sizeof kKeepHookLibrary});
  return path;
}

}  // namespace stoker::launch
