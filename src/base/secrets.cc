#include "base/secrets.h"

#include "base/pattern.h"
#include "base/text.h"

namespace stoker {
namespace {

#define SECRET_NAME \
  R"((?:token|(?:api|access|secret|private|wandb)[-_]?key|secret|passw(?:or)?d|credentials?|authorization))"

// Each pattern's one group is the secret.
std::string masked_by(const Pattern& pattern, std::string_view text) {
  std::string masked;
  std::size_t copied = 0;
  for (const auto& groups : pattern.all_groups_in(text)) {
    const std::size_t start = groups[0].data() - text.data();
    masked.append(text.substr(copied, start - copied)).append("***");
    copied = start + groups[0].size();
  }
  return masked.append(text.substr(copied));
}

}  // namespace

std::string mask_secrets(std::string_view text) {
  static const Pattern patterns[] = {
      Pattern(R"((?i)(?:^|[\s\x00])--?(?:[\w.-]*[-_.])?(?:key|auth|)" SECRET_NAME
              R"()[=\s\x00]["']?([^\s\x00"'-][^\s\x00"']*))"),
      Pattern(R"((?i)(?:^|[\s\x00?&])[\w.-]*)" SECRET_NAME R"(=([^\s\x00"'&()]{8,}))"),
      Pattern(R"((?i)(?:\bkey|)" SECRET_NAME R"()["'\]]*\s*[=:]\s*["']([^"'\x00]{8,})["'])"),
      Pattern(R"((?i)(?:\bBearer|authorization:\s*\w+)\s+([\w.~+/=-]{8,}))"),
      Pattern(R"(://[^/\s\x00:@]*:([^/\s\x00@]+)@)"),
      Pattern(
          R"(\b((?:hf_|gh[pousr]_|github_pat_|sk-|xox[abp]-|glpat-|AKIA)[A-Za-z0-9][\w-]{15,}|eyJ[\w-]{10,}\.[\w.-]{20,}))")};
  std::string masked(text);
  for (const Pattern& pattern : patterns) masked = masked_by(pattern, masked);
  return masked;
}

std::vector<std::string> mask_secrets(const std::vector<std::string>& command) {
  if (command.empty()) return {};
  const std::string masked = mask_secrets(join(command, std::string_view("\0", 1)));
  const std::vector<std::string_view> parts = split(masked, '\0');
  return {parts.begin(), parts.end()};
}

}  // namespace stoker
