#include "model/evidence/source.h"

#include <algorithm>

#include "base/masking/python_pieces.h"
#include "base/pattern.h"
#include "base/text.h"

namespace stoker::model {

std::string strip_literals(std::string_view python) {
  using Kind = masking::PythonPiece::Kind;
  std::string code;
  for (const auto& [kind, text, depth] : masking::python_pieces(python)) {
    if (depth > 0) {
      if (depth == 1 && kind == Kind::OpeningQuote) code += "\"\"";
      code.append(std::count(text.begin(), text.end(), '\n'), '\n');
    } else if (kind != Kind::Comment) {
      code += kind == Kind::LongNumber ? "..." : text;
    }
  }
  return code;
}

bool is_python_file(std::string_view path) {
  static const Pattern python(R"(\.(py[wx]?|ipy)$|^[^.]*$)");
  return python.found_in(file_name(path));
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
