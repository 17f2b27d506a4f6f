#include "model/source.h"

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::model {
namespace {

// The position just past the string literal that opens at `start`.
std::size_t end_of_string(std::string_view python, std::size_t start) {
  const std::string triple(3, python[start]);
  const std::string_view quote =
      python.substr(start, python.substr(start).starts_with(triple) ? 3 : 1);
  for (std::size_t i = start + quote.size(); i < python.size(); ++i) {
    if (python[i] == '\\') {
      ++i;
    } else if (python.substr(i).starts_with(quote)) {
      return i + quote.size();
    } else if (python[i] == '\n' && quote.size() == 1) {
      return i;
    }
  }
  return python.size();
}

}  // namespace

std::string strip_literals(std::string_view python) {
  std::string code;
  for (std::size_t i = 0; i < python.size();) {
    if (python[i] == '#') {
      i = std::min(python.find('\n', i), python.size());
    } else if (python[i] == '"' || python[i] == '\'') {
      code += "\"\"";
      for (const std::size_t end = end_of_string(python, i); i < end; ++i) {
        if (python[i] == '\n') code += '\n';
      }
    } else {
      code += python[i++];
    }
  }
  return code;
}

std::string_view import_path(std::string_view path) {
  for (const std::string_view root : {"/site-packages/", "/dist-packages/"}) {
    const std::size_t found = path.rfind(root);
    if (found != std::string_view::npos) return path.substr(found + root.size());
  }
  if (!contains(path, "/python3")) return path;
  static const Pattern standard_library(R"(/lib(?:64)?/python3\.\d+t?/(.*))");
  const auto groups = standard_library.groups_in(path);
  return groups ? groups->front() : path;
}

bool is_hook_file(std::string_view path) { return contains(path, "/_stoker_hook/"); }

bool is_user_file(std::string_view path) {
  if (path.empty() || is_hook_file(path) || import_path(path).size() != path.size()) return false;
  if (path.starts_with('<')) return path == "<stdin>" || path.starts_with("<ipython-input");
  // PyTorch may be built in place, and torch.compile writes modules into a cache folder.
  static const Pattern not_users(
      R"(/torch/(nn|utils|optim|autograd|cuda|distributed|amp|fx|_\w+)/|/torch/(_\w+|functional|serialization)\.py$)"
      R"(|/torchinductor_|/[0-9a-z]{2}/c[0-9a-z]{50,}\.py$|/stoker-\d+-\w+/sitecustomize\.py$)");
  return !not_users.found_in(path);
}

int innermost_user_frame(const Stack& stack, int from) {
  // `python -c` runs "<string>", but so do generated methods such as a dataclass's __init__.
  const bool inline_script = !stack.empty() && stack.front()->file == "<string>";
  for (int i = static_cast<int>(stack.size()) - 1; i >= from; --i) {
    if (is_user_file(stack[i]->file) || (inline_script && stack[i]->file == "<string>")) return i;
  }
  return -1;
}

}  // namespace stoker::model
