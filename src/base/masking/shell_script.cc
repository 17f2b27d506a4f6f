#include "base/masking/arguments.h"
#include "base/masking/plain.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker {
namespace masking {
namespace {

constexpr int kDeepestShell = 4;
constexpr std::string_view kShellOperators = ";&|()<>`\n";

// Takes one word off the front of `rest`, and gives it without its quoting.
std::string take_shell_word(std::string_view& rest) {
  std::string word;
  for (char quote = 0; !rest.empty(); rest.remove_prefix(1)) {
    const char c = rest.front();
    if (quote == 0 && (c == ' ' || c == '\t' || contains(kShellOperators, {&c, 1}))) break;
    if (c == '\\' && rest.size() > 1 &&
        (quote == 0 || (quote == '"' && contains("\"\\$`\n", rest.substr(1, 1))))) {
      rest.remove_prefix(1);
      if (rest.front() != '\n') word += rest.front();
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      word += c;
    }
  }
  return word;
}

// "$HF_TOKEN" is only a name. The shell puts its value there later.
bool names_a_variable(std::string_view written) {
  static const Pattern variable(R"re(^"?\$(?:@|\{?([A-Z_]+)\}?)"?$)re");
  const auto groups = variable.groups_in(written);
  return groups && (groups->front().empty() || is_plain_word(groups->front()));
}

}  // namespace

// A command's first word is trusted no more than the others, since it may be a here-document's.
std::string mask_shell(std::string_view script, int depth) {
  if (depth > kDeepestShell) return std::string(kMask);
  std::string masked;
  for (ArgumentMasker masker(depth); !script.empty();) {
    const std::string_view before = script;
    const std::string word = take_shell_word(script);
    const std::string_view written = before.substr(0, before.size() - script.size());
    if (written.empty()) {
      if (contains(kShellOperators, script.substr(0, 1))) masker = ArgumentMasker(depth);
      masked += script.front();
      script.remove_prefix(1);
    } else if (const std::string shown = written == "\\\n" ? word : masker.mask(word);
               shown == word || names_a_variable(written)) {
      masked += written;
    } else {
      masked += shown.find_first_of(" \n\"'()") == std::string::npos ? shown : shell_quote(shown);
    }
  }
  return masked;
}

}  // namespace masking

std::string mask_shell(std::string_view script) { return masking::mask_shell(script, 0); }

}  // namespace stoker
