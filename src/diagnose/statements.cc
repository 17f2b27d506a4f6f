#include "diagnose/statements.h"

#include <set>

#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/libraries.h"

namespace stoker::diagnose {
namespace {

using Names = std::set<std::string, std::less<>>;

// What a file imports from the libraries that compute on the host.
void add_imported_names(const Code& code, Names& names) {
  static const Pattern imports(R"(^\s*(?:from\s+(\w+)\S*\s+import\b|import\s+(\w+)))");
  static const Pattern imported(R"((\w+)[\s)]*$)");
  for (int line = 1; line <= std::ssize(code); ++line) {
    const auto found = imports.groups_in(code[line - 1]);
    if (!found) continue;
    const bool is_from = !found->at(0).empty();
    const std::string_view package = found->at(is_from ? 0 : 1);
    if (!is_host_package(package) || package == "random") continue;
    const std::string statement = statement_at(code, line);
    std::vector<std::string_view> parts = split(split(statement, ';').front(), ',');
    if (!is_from) parts.resize(1);  // The rest are other packages.
    for (const std::string_view part : parts) {
      if (const auto name = imported.groups_in(part)) names.emplace(name->at(0));
    }
  }
}

bool uses_any(const Names& names, std::string_view text) {
  static const Pattern uses(R"((\w+)((?:\.\w+)*)(\(?))");
  // As in `scores / np.sqrt(size)`, which is a tensor operation.
  static const Pattern scalar(R"((^|\.)(sqrt|log2?|prod|ceil|floor|pi|e|inf|nan)$)");
  for (const auto& use : uses.all_groups_in(text)) {
    const bool is_called_or_opened = !use[1].empty() || !use[2].empty();
    if (is_called_or_opened && names.contains(use[0]) &&
        !scalar.found_in(use[1].empty() ? use[0] : use[1]))
      return true;
  }
  return false;
}

}  // namespace

bool computes_on_host(const Code& code, int line, bool in_model) {
  static const Pattern tensors(
      R"(\b(torch|F|nn|tf|keras|jax|jnp)\.|\.backward\(|\.(cuda|to|item)\()");
  const std::string statement = statement_at(code, line);
  if (tensors.found_in(statement)) return false;
  Names names = {"np",   "numpy", "cv2",  "scipy",   "sklearn", "pd",         "Image", "zlib",
                 "lzma", "bz2",   "gzip", "hashlib", "os",      "subprocess", "open"};
  const std::string function = function_around(code, line);
  const bool leaves_tensors = !in_model || contains(function, ".numpy(");
  if (leaves_tensors && uses_any(names, function) && !tensors.found_in(function)) return true;
  add_imported_names(code, names);
  return uses_any(names, statement);
}

bool copies_to_device(const std::string& statement) {
  static const Pattern copies(
      R"(\.(cuda|pin_memory)\(|\.to\(\s*(\w*\.)*(device|dev|gpu|rank|local_rank|""))");
  return copies.found_in(statement);
}

std::optional<Work> output_at(const Code& code, int line, const std::string& statement) {
  static const Pattern saves(
      R"(\b(pickle|dill|joblib)\.dumps?\(|\b(torch|j?np)\.save\(|state_dict\(|\.tofile\()");
  static const Pattern writes(R"(\.(write\w*|flush|commit)\(|\bos\.f(data)?sync\(|\bjson\.dump)");
  static const Pattern opens(R"(^\s*with\b.*\bopen\()");
  static const Pattern prints(R"(\bprint\()");
  if (saves.found_in(statement)) return Work::Checkpoint;
  if (prints.found_in(statement)) return Work::Logging;
  if (!writes.found_in(statement) && !opens.found_in(statement)) return std::nullopt;
  std::string context = block_at(code, line);
  for (const int opener : enclosing_blocks(code, line)) {
    if (opens.found_in(code[opener - 1])) context = block_at(code, opener);
  }
  if (saves.found_in(context)) return Work::Checkpoint;
  return writes.found_in(context) || prints.found_in(context) ? std::optional(Work::Logging)
                                                              : std::nullopt;
}

bool is_text_for_output(const Code& code, int line) {
  static const Pattern outputs(R"((?i)\.(write\w*|post|put)\(|\bprint\(|\blog)");
  return code.empty() || outputs.found_in(function_around(code, line));
}

}  // namespace stoker::diagnose
