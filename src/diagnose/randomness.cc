#include "diagnose/randomness.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose {
namespace {

constexpr std::size_t kMostNamesFollowed = 200;

bool mentions_chance(std::string_view code) {
  static const Pattern chance(
      R"((?i)rand|rng|aug|jitter|shuffle|(^|[^e])nois[ey]|epoch|uuid|secrets|albument|kornia|audiomentations)"
      R"(|\b(uniform|normal|gauss|choices?|sample|bernoulli|multinomial|dropout\w*|integers|poisson)"
      R"(|beta|permutation|exponential|binomial|gamma|laplace|\w*masking|elastic\w*|cutmix|mixup)_?\s*\()");
  return chance.found_in(code);
}

// Follows the calls in a piece of code through the user's files.
class CallFollower {
 public:
  explicit CallFollower(const model::Sources& sources) {
    static const Pattern definition(R"(^\s*(?:def|class)\s+(\w+))");
    static const Pattern assignment(R"(^\s*(?:self\.)?(\w+)\s*(?::[^=]+)?=[^=])");
    for (const auto& [file, source] : sources) {
      for (int line = 1; line <= std::ssize(source.code); ++line) {
        if (const auto defined = definition.groups_in(source.code[line - 1])) {
          places_.emplace(defined->front(), Place{&source.code, line, true});
        } else if (const auto assigned = assignment.groups_in(source.code[line - 1])) {
          places_.emplace(assigned->front(), Place{&source.code, line, false});
        }
      }
    }
  }

  // `imports_may_draw` says whether to distrust functions whose source is not to hand.
  bool may_draw(const std::string& code, bool imports_may_draw) {
    followed_.clear();
    imports_may_draw_ = imports_may_draw;
    return follow(code);
  }

 private:
  struct Place {
    const Code* code;
    int line;
    bool is_definition;
  };

  bool follow(const std::string& code) {
    static const Pattern call(
        R"((def\s+|class\s+|self\.|\.)?\b([A-Za-z_]\w*)\s*(?:\[[^\]\n]*\])?\()");
    static const Pattern built_in(
        R"(^(len|range|int|float|str|bool|list|tuple|dict|set|min|max|sum|abs|sorted|zip|map|open)"
        R"(|enumerate|isinstance|round|super|ord|chr|bytes|any|all|reversed|divmod|pow|return|yield)"
        R"(|in|if|and|or|not|for|while|else|elif|with|lambda)$)");
    if (mentions_chance(code)) return true;
    for (const std::vector<std::string_view>& found : call.all_groups_in(code)) {
      const std::string_view prefix = found[0];
      const std::string name(found[1]);
      if (prefix.starts_with("def") || prefix.starts_with("class")) continue;
      if (places_.contains(name)) {
        if (follow_name(name, prefix == ".")) return true;
      } else if (prefix == "self." ||
                 (prefix.empty() && !built_in.found_in(name) && imports_may_draw_)) {
        return true;
      }
    }
    return false;
  }

  bool follow_name(const std::string& name, bool is_method) {
    if (!followed_.insert(name).second) return false;
    if (followed_.size() > kMostNamesFollowed) return true;
    const auto [first, last] = places_.equal_range(name);
    return std::any_of(first, last, [&](const auto& entry) {
      const Place& place = entry.second;
      if (place.is_definition) return follow(block_at(*place.code, place.line));
      // A callable that was passed in, as `self.transform = transform`, could be anything.
      const std::string statement = statement_at(*place.code, place.line);
      return !is_method && (!contains(statement, "(") || follow(statement));
    });
  }

  std::multimap<std::string, Place, std::less<>> places_;
  std::set<std::string> followed_;
  bool imports_may_draw_ = true;
};

// All of a function that can run before its `line` has run for the last time.
std::string code_leading_to(const Code& code, int line) {
  const std::vector<int> openers = enclosing_blocks(code, line);
  int last = last_line_of_block(code, line);
  for (const int opener : openers) {
    const std::string_view text = trim(code[opener - 1]);
    // Anything but a `def` may be a loop, or a longer statement of which the line is a part.
    const bool runs_once = text.starts_with("def ") || text.starts_with("if ") ||
                           text.starts_with("with ") || text.starts_with("try") ||
                           text.starts_with("el");
    if (!runs_once) last = std::max(last, last_line_of_block(code, opener));
  }
  return lines_between(code, openers.empty() ? line : openers.back(), last);
}

}  // namespace

Randomness randomness_at(const model::Stack& fetch_stack, const model::Sources& sources,
                         std::optional<bool> draws_random) {
  CallFollower follower(sources);
  const bool draws = draws_random.value_or(true);
  bool draws_afterwards = false;
  bool reached_user = false;
  for (const model::Frame* frame : fetch_stack) {
    if (!model::is_user_file(frame->file)) {
      if (mentions_chance(std::string(model::import_path(frame->file)) + frame->function)) {
        return Randomness::Possible;
      }
      // A library's pipeline may have run a random stage before it called the user's.
      const bool is_pytorchs_own =
          contains(frame->file, "torch/utils/data/") || model::is_hook_file(frame->file);
      if (!reached_user && !is_pytorchs_own && draws) return Randomness::Possible;
      continue;
    }
    reached_user = true;
    const Code& code = code_of(sources, frame->file);
    if (code.empty() || follower.may_draw(code_leading_to(code, frame->line), draws)) {
      return Randomness::Possible;
    }
    draws_afterwards |= follower.may_draw(function_around(code, frame->line), false);
  }
  if (!reached_user) return Randomness::Possible;
  if (draws_afterwards) return Randomness::OnlyAfterwards;
  return draws_random == true ? Randomness::Possible : Randomness::None;
}

}  // namespace stoker::diagnose
