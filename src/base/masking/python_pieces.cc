#include "base/masking/python_pieces.h"

#include <algorithm>
#include <cctype>

#include "base/masking/plain.h"
#include "base/pattern.h"
#include "base/text.h"

namespace stoker::masking {
namespace {

constexpr int kDeepestField = 200;  // Python allows 150.

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

class PythonLexer {
 public:
  explicit PythonLexer(std::string_view source) : rest_(source) {}

  std::vector<PythonPiece> pieces() && {
    read_code(false);
    return std::move(pieces_);
  }

 private:
  using Kind = PythonPiece::Kind;

  void take(Kind kind, std::size_t size) {
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(text.size());
    const bool is_quote = kind == Kind::OpeningQuote || kind == Kind::ClosingQuote;
    if (!is_quote && !pieces_.empty() && pieces_.back().kind == kind &&
        pieces_.back().depth == depth_) {
      std::string_view& last = pieces_.back().text;
      last = {last.data(), last.size() + text.size()};
    } else {
      pieces_.push_back({kind, text, depth_});
    }
  }

  // In an f-string's field, it stops before the closing brace or the format.
  void read_code(bool in_field) {
    std::string_view name;    // The last, if what comes next may be its value.
    std::string_view prefix;  // The same, if nothing has come since.
    for (int brackets = 0; !rest_.empty();) {
      const char c = rest_.front();
      if (in_field && brackets <= 0 && (c == '}' || c == ':')) return;
      if (c == '#') {
        take(Kind::Comment, rest_.find('\n'));
      } else if (c == '"' || c == '\'') {
        read_string(prefix);
      } else if (is_digit(c) || (c == '.' && rest_.size() > 1 && is_digit(rest_[1]))) {
        read_number(name);
      } else if (is_in_name(c)) {
        name = prefix = {rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_in_name)};
        take(Kind::Code, name.size());
        continue;
      } else {
        brackets += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        take(Kind::Code, 1);
      }
      prefix = {};
      if (!contains(" =<>(", {&c, 1})) name = {};
    }
  }

  void read_number(std::string_view name) {
    static const Pattern numeral(R"(^([\d_.]+[eE][-+]\d+|[\w.]+))");
    static const Pattern bit_mask(R"(^0[xX][07]?[fF]+$|^0[oO]\d{3}$)");
    const std::string_view number = numeral.groups_in(rest_)->front();
    const bool is_plain = number.size() <= 2 || bit_mask.found_in(number) ||
                          is_quantity(name, number) ||
                          (is_plain_number(number) && !names_credential(name));
    take(is_plain ? Kind::Code : Kind::LongNumber, number.size());
  }

  void read_string(std::string_view prefix) {
    static const Pattern formatted("(?i)^(r?[ft]|[ft]r)$");
    const bool has_fields = formatted.found_in(prefix);
    const std::string_view quote =
        rest_.substr(0, rest_.starts_with(std::string(3, rest_.front())) ? 3 : 1);
    ++depth_;
    take(Kind::OpeningQuote, quote.size());
    while (!rest_.empty() && !rest_.starts_with(quote) && (rest_[0] != '\n' || quote.size() == 3)) {
      if (has_fields && rest_.starts_with("\\N{") && prefix.size() == 1) {
        take(Kind::Text, 3);
      } else if (rest_[0] == '\\') {
        take(Kind::Text, has_fields && rest_.starts_with("\\{") ? 1 : 2);
      } else if (has_fields && rest_.starts_with("{{")) {
        take(Kind::Text, 2);
      } else if (has_fields && rest_[0] == '{') {
        read_field(quote);
      } else {
        take(Kind::Text, 1);
      }
    }
    if (rest_.starts_with(quote)) take(Kind::ClosingQuote, quote.size());
    --depth_;
  }

  void read_field(std::string_view quote) {
    if (fields_open_ == kDeepestField) return take(Kind::Text, rest_.size());
    ++fields_open_;
    take(Kind::Code, 1);
    read_code(true);
    while (!rest_.empty() && rest_[0] != '}' && !rest_.starts_with(quote)) {
      rest_[0] == '{' ? read_field(quote) : take(Kind::Format, 1);
    }
    if (rest_.starts_with('}')) take(Kind::Code, 1);
    --fields_open_;
  }

  std::string_view rest_;
  int depth_ = 0;
  int fields_open_ = 0;
  std::vector<PythonPiece> pieces_;
};

}  // namespace

std::vector<PythonPiece> python_pieces(std::string_view source) {
  return PythonLexer(source).pieces();
}

}  // namespace stoker::masking
