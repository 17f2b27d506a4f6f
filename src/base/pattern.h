#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace stoker {

// A regular expression over bytes, matched in linear time. Keeps RE2's headers out of other files.
class Pattern {
 public:
  explicit Pattern(const char* expression);
  Pattern(Pattern&&) noexcept;
  ~Pattern();

  bool found_in(std::string_view text) const;

  // The groups of the first match; one that took no part is empty.
  std::optional<std::vector<std::string_view>> groups_in(std::string_view text) const;
  std::vector<std::vector<std::string_view>> all_groups_in(std::string_view text) const;

 private:
  std::optional<std::vector<std::string_view>> next_match(std::string_view text,
                                                          std::size_t& position) const;

  std::unique_ptr<re2::RE2> compiled_;
};

}  // namespace stoker
