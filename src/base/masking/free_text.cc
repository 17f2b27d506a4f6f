#include <algorithm>
#include <cctype>
#include <utility>

#include "base/masking/plain.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker {
namespace masking {
namespace {

constexpr std::string_view kBetweenWords = " \t\r,;=()[]{}<>\"'`";
constexpr std::size_t kLongestQuotation = 300;
constexpr std::size_t kMostWordsInValue = 6;
constexpr int kReachOfQuantity = 4;  // As in "the size of tensor a (5000)".

// Where a message names a piece of code, or gives a tensor's shape. One group matches.
const Pattern& names_from_code() {
  static const Pattern pattern(
      R"re((File "[^"\n:@?]+\.py", line \d+, in [\w<>.]+))re"
      R"(|(?:No module named|has no attribute|Did you mean:|cannot import name|keyword argument)"
      R"(|positional arguments?:|object of type|local variable|local object|<class))"
      R"( ('[A-Za-z_][\w.<>]*'))"
      R"(|('[A-Za-z_][\w.]*') (?:object|has no attribute|is not defined))"
      R"(|(?:^|: )([A-Za-z_][\w.]*\(\)) (?:takes|got|missing))"
      R"(|\b((?:[a-z_][\w]*\.)*_?(?:[A-Z][A-Za-z]*)(?:Error|Exception|Warning|Interrupt|Exit))\b)"
      R"(|([\[(]-?\d{1,7}(?:, ?-?\d{1,7})+[\])]))");
  return pattern;
}

// An address, a time of day, a date, a version, a matrix's size or a progress bar's count.
bool is_figure(std::string_view word) {
  static const Pattern figure(
      R"(^(\d{1,3}(\.\d{1,3}){2,3}(:\d{1,5})?|\d\d:\d\d(:\d\d(\.\d+)?)?|20\d\d-[01]\d-[0-3]\d)"
      R"(|\d{1,6}(x\d{1,6})+|[\d.]{1,6}%|[\d.]{1,12}([KMGT]i?B|ms)|\d{1,3}[sm]|0x0)$)");
  return figure.found_in(word);
}

bool is_punctuation(std::string_view word) {
  static const Pattern marks(R"(^([[:punct:]]{0,2}|[-*^~#_.|+]+)$)");
  return marks.found_in(word);
}

// Masks one line, word by word.
class LineMasker {
 public:
  explicit LineMasker(std::string_view line) : line_(line) {}

  std::string masked() && {
    for (const auto& groups : names_from_code().all_groups_in(line_)) {
      const std::string_view name =
          *std::find_if(groups.begin(), groups.end(), [](auto each) { return !each.empty(); });
      const std::size_t start = name.data() - line_.data();
      mask_up_to(start);
      if (position_ == start && !secret_is_next_) keep(name.size());
    }
    mask_up_to(line_.size());
    return std::move(masked_);
  }

 private:
  std::string_view rest() const { return line_.substr(position_); }

  void keep(std::size_t size) {
    masked_ += rest().substr(0, size);
    position_ += size;
  }

  void replace(std::size_t size, std::string_view with) {
    position_ += size;
    if (with == kMask && masked_.ends_with("*** ")) return masked_.pop_back();
    masked_ += with;
  }

  void mask_up_to(std::size_t end) {
    while (position_ < end) {
      const char c = line_[position_];
      if ((c == '"' || c == '\'') && take_quotation()) continue;
      if (secret_is_next_ && !contains(" \t=", {&c, 1})) {
        replace(std::min(rest().find_first_of(" \t"), rest().size()), kMask);
        secret_is_next_ = false;
      } else if (kBetweenWords.find(c) != std::string_view::npos) {
        keep(1);
        if (c == '=' && last_name_is_secret_) secret_is_next_ = true;
      } else {
        take_word();
      }
    }
  }

  // A short quotation is one value, and is kept whole or not at all.
  bool take_quotation() {
    const std::size_t close = rest().substr(0, kLongestQuotation).find(rest().front(), 1);
    if (close == std::string_view::npos) return false;
    const std::string_view inner = rest().substr(1, close - 1);
    if (!secret_is_next_ && words(inner).size() > kMostWordsInValue) return false;
    const std::string_view after = rest().substr(close + 1);
    const bool is_key = after.starts_with(':') || after.starts_with(']');
    std::string shown = LineMasker(inner).masked();
    if (secret_is_next_ || (shown != inner && (contains(inner, " ") || !contains(inner, "/"))) ||
        (!is_key && names_credential(inner)))
      shown = kMask;
    keep(1);
    position_ += inner.size();
    masked_ += shown;
    keep(1);
    secret_is_next_ = false;
    note_name(inner, shown != inner);
    if (after.starts_with(':')) {
      keep(1);
      secret_is_next_ = names_credential(inner);
    }
    return true;
  }

  std::size_t size_of_word() const {
    static const Pattern word(R"(^([^ \t\r,;=()\[\]{}<>"'`]+(?:'(?:t|s|re|ve|ll)\b)?))");
    return word.groups_in(rest())->front().size();
  }

  void take_word() {
    const std::string_view whole = rest().substr(0, size_of_word());
    const std::string_view word = whole.substr(0, whole.find_last_not_of(".:!?") + 1);
    const std::string shown = mask_word(word, rest().substr(word.size()));
    replace(word.size(), shown);
    keep(whole.size() - word.size());
    note_name(word, shown != word);
    secret_is_next_ = names_credential(word) && (whole.ends_with(':') || word.starts_with('-'));
  }

  std::string mask_word(std::string_view word, std::string_view after) {
    static const Pattern number(R"(^[-+]?\d[\d.]*(e[-+]?\d+)?$)");
    static const Pattern masked_url(R"(^[a-z][a-z\d+]{1,19}://\*\*\*$)");
    if (is_punctuation(word) || masked_url.found_in(word)) return std::string(word);
    if (number.found_in(word) && !is_figure(word))
      return std::string(keeps_number(word, after) ? word : kMask);
    if (const std::size_t colon = word.find(':');
        colon != std::string_view::npos && names_credential(word.substr(0, colon)))
      return std::string(kMask);
    if (is_plain_word(word) || is_figure(word) || is_file_name(word)) return std::string(word);
    if (!contains(word, "/")) return std::string(kMask);
    std::string path = mask_path(word);
    const bool is_path = contains("/.~", word.substr(0, 1)) || is_file_name(file_name(word));
    return is_path || path == word ? path : std::string(kMask);
  }

  bool keeps_number(std::string_view number, std::string_view after) {
    static const Pattern unit(
        R"(^ ?([KMGT]i?B|bytes|ms|(milli)?seconds|elements|items|samples|values|channels)\b)");
    const bool is_counted = std::exchange(quantity_reach_, 0) > 0 || unit.found_in(after);
    if (follows_credential_) return number.size() <= 2;
    return is_plain_number(number) || (is_counted && is_quantity("size", number));
  }

  void note_name(std::string_view name, bool was_masked) {
    static const Pattern compares(R"(^(got|actual|found|vs|of)$)");
    last_name_is_secret_ = was_masked || names_credential(name);
    follows_credential_ |= names_credential(name);
    quantity_reach_ = std::max(quantity_reach_ - 1, 0);
    if (!was_masked && names_quantity(name)) {
      quantity_reach_ = kReachOfQuantity;
      speaks_of_quantities_ = true;
    } else if (speaks_of_quantities_ && compares.found_in(name)) {
      quantity_reach_ = std::max(quantity_reach_, 1);
    }
  }

  std::string_view line_;
  std::size_t position_ = 0;
  std::string masked_;
  bool last_name_is_secret_ = false;
  bool secret_is_next_ = false;
  bool follows_credential_ = false;
  bool speaks_of_quantities_ = false;
  int quantity_reach_ = 0;
};

// Each match's one group gives way to `with`.
std::string replaced(const Pattern& pattern, std::string_view text, std::string_view with) {
  std::string result;
  std::size_t copied = 0;
  for (const auto& groups : pattern.all_groups_in(text)) {
    const std::size_t start = groups[0].data() - text.data();
    result.append(text.substr(copied, start - copied)).append(with);
    copied = start + groups[0].size();
  }
  return result.append(text.substr(copied));
}

}  // namespace
}  // namespace masking

std::string mask_urls(std::string_view text) {
  // A password may hold any character, so a URL runs to the next space.
  static const Pattern url(R"(://(\S*[^\s.,:;'"`)\]>]))");
  return contains(text, "://") ? masking::replaced(url, text, kMask) : std::string(text);
}

std::string mask_secrets(std::string_view text) {
  static const Pattern colour_or_return(R"((\x1b\[[\d;]*[A-Za-z]|\r))");
  const std::string plain = mask_urls(masking::replaced(colour_or_return, text, " "));
  std::vector<std::string> lines;
  for (const std::string_view line : split(plain, '\n'))
    lines.push_back(masking::LineMasker(line).masked());
  return join(lines, "\n");
}

}  // namespace stoker
