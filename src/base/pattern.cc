#include "base/pattern.h"

#include <re2/re2.h>

#include <stdexcept>

namespace stoker {

Pattern::Pattern(const char* expression)
    : compiled_(std::make_unique<re2::RE2>(expression, re2::RE2::Latin1)) {
  if (!compiled_->ok()) throw std::logic_error("bad pattern: " + compiled_->error());
}

Pattern::Pattern(Pattern&&) noexcept = default;
Pattern::~Pattern() = default;

bool Pattern::found_in(std::string_view text) const {
  return re2::RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

std::optional<std::vector<std::string_view>> Pattern::next_match(std::string_view text,
                                                                 std::size_t& position) const {
  std::vector<re2::StringPiece> pieces(compiled_->NumberOfCapturingGroups() + 1);
  if (position > text.size() ||
      !compiled_->Match({text.data(), text.size()}, position, text.size(), re2::RE2::UNANCHORED,
                        pieces.data(), static_cast<int>(pieces.size()))) {
    return std::nullopt;
  }
  position = pieces[0].data() - text.data() + std::max<std::size_t>(pieces[0].size(), 1);
  std::vector<std::string_view> groups;
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    groups.emplace_back(pieces[i].data(), pieces[i].size());
  }
  return groups;
}

std::optional<std::vector<std::string_view>> Pattern::groups_in(std::string_view text) const {
  std::size_t position = 0;
  return next_match(text, position);
}

std::vector<std::vector<std::string_view>> Pattern::all_groups_in(std::string_view text) const {
  std::vector<std::vector<std::string_view>> matches;
  std::size_t position = 0;
  while (auto groups = next_match(text, position)) matches.push_back(std::move(*groups));
  return matches;
}

}  // namespace stoker
