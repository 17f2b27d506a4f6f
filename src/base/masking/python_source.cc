#include <algorithm>

#include "base/masking/plain.h"
#include "base/masking/python_pieces.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker {
namespace masking {
namespace {

constexpr std::size_t kReachOfCredential = 200;
constexpr std::size_t kLongestPlainString = 120;

// As in "loss: %.3f\n" and "data/train.csv".
bool is_plain_phrase(std::string_view text) {
  static const Pattern word(R"(^(?:\\[nt])*\[?(.*?)\]?[,:=]?(?:\\[nt])*$)");
  static const Pattern filler(R"(^([,./:=_|-]{0,2}|%[\d.]{0,4}[dfs]|\{(:[\d.]{0,4}[a-z])?\})$)");
  const std::vector<std::string_view> all = words(text);
  return text.size() <= kLongestPlainString && !contains(text, "\n") &&
         std::all_of(all.begin(), all.end(), [](std::string_view each) {
           const auto core = word.groups_in(each);
           return core &&
                  (filler.found_in(core->front()) || mask_path(core->front()) == core->front());
         });
}

// `before` is all the source before the string.
bool is_plain_string(std::string_view text, std::string_view before) {
  static const Pattern blank(R"(^( |\\[nt]|[,./:=_-]){0,2}$)");
  static const Pattern numpy_type(R"(^[<>=|]?[biufc](1|2|4|8|16)$)");
  if (blank.found_in(text) || numpy_type.found_in(text)) return true;
  before.remove_prefix(before.size() - std::min(before.size(), kReachOfCredential));
  // A value may stand on the line after its name.
  const std::string_view code = before.substr(0, before.find_last_not_of(" \t\n\"'(") + 1);
  return is_plain_phrase(text) && !mentions_credential(text) &&
         !mentions_credential(code.substr(code.rfind('\n') + 1));
}

// A backslash at the end of a line stays, since without it the string would end there.
std::string mask_each_line(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    const bool goes_on = line.ends_with('\\') && line.end() != text.end();
    lines.push_back(std::string(trim(line).empty() ? "" : kMask) + (goes_on ? "\\" : ""));
  }
  return join(lines, "\n");
}

}  // namespace
}  // namespace masking

std::string mask_python(std::string_view source) {
  using Kind = masking::PythonPiece::Kind;
  static const Pattern format(R"(^:[<>^+]?\d{0,2},?(\.\d{0,2})?[a-z%]?$)");
  std::string masked;
  for (const auto& [kind, text, depth] : masking::python_pieces(source)) {
    if (kind == Kind::Comment) continue;
    if (kind == Kind::LongNumber) {
      masked += "...";
    } else if (kind == Kind::Format && !format.found_in(text)) {
      masked += (text.starts_with(':') ? ":" : "") + masking::mask_each_line(text);
    } else if (kind == Kind::Text &&
               !masking::is_plain_string(text, source.substr(0, text.data() - source.data()))) {
      masked += masking::mask_each_line(text);
    } else {
      masked += text;
    }
  }
  return masked;
}

}  // namespace stoker
