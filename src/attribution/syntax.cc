#include "attribution/syntax.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"

namespace stoker::attribution {
namespace {

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

bool is_name(std::string_view token) {
  static const std::set<std::string_view> keywords = {
      "and",  "as",     "assert", "async",  "await", "class",  "def",  "del", "elif",
      "else", "except", "for",    "from",   "if",    "import", "in",   "is",  "lambda",
      "not",  "or",     "raise",  "return", "while", "with",   "yield"};
  return !token.empty() && is_word_character(token[0]) &&
         std::isdigit(static_cast<unsigned char>(token[0])) == 0 && !keywords.contains(token);
}

std::size_t token_length(std::string_view text) {
  if (is_word_character(text[0]))
    return std::ranges::find_if_not(text, is_word_character) - text.begin();
  const bool is_pair =
      text.size() > 1 && text[1] == '=' && contains("=<>!+-*/%&|^:@", text.substr(0, 1));
  return is_pair ? 2 : 1;
}

}  // namespace

struct Token {
  std::string_view text;
  int line = 0;
  std::size_t partner = 0;  // Of an opening bracket.
};

class Parser {
 public:
  explicit Parser(Script& script) : script_(script) {}

  void add_line(std::string_view text, int line) {
    const std::size_t indent = text.find_first_not_of(" \t\f");
    if (indent == std::string_view::npos) return;
    // The rest of a string's last line may go on with its statement.
    if (brackets_.empty() && !is_continued_ && !contains(".%", text.substr(indent, 1)))
      end_statement();
    if (tokens_.empty()) indent_ = indent;
    for (text = trim(text); !text.empty(); text = trim(text.substr(tokens_.back().text.size()))) {
      tokens_.push_back({text.substr(0, token_length(text)), line});
      if (contains("([{", tokens_.back().text)) brackets_.push_back(tokens_.size() - 1);
      if (!contains(")]}", tokens_.back().text) || brackets_.empty()) continue;
      tokens_[brackets_.back()].partner = tokens_.size() - 1;
      script_.closing_lines_[tokens_[brackets_.back()].line] = line;
      brackets_.pop_back();
    }
    is_continued_ = at(tokens_.size() - 1) == "\\";
  }

  void end_statement() {
    if (tokens_.empty()) return;
    std::vector<Statement>& statements = script_.statements_;
    while (!blocks_.empty() && blocks_.back().first >= indent_) blocks_.pop_back();
    const std::size_t head = at(0) == "async";
    const int last = tokens_.back().line;
    const bool defines = at(head) == "def" || at(head) == "class";
    statements.push_back({tokens_.front().line, last, last,
                          blocks_.empty() ? -1 : blocks_.back().second, std::string(at(head)),
                          std::string(defines ? at(head + 1) : "")});
    for (const auto& [indent, opener] : blocks_) statements[opener].end = last;
    if (blocks_.size() < kDeepestBlock) blocks_.emplace_back(indent_, statements.size() - 1);

    // The parameters of a definition are no uses of their names.
    std::size_t i = defines && at(head + 2) == "(" ? tokens_[head + 2].partner : 0;
    for (std::size_t star = i + 1; star < tokens_.size(); ++star) {
      if (at(star) == "*" && at(star + 1) == "*" && contains("(,", at(star - 1)))
        script_.unpacking_lines_.insert(tokens_[star].line);
    }
    while (i < tokens_.size())
      i = at(i) == "import" ? read_import(i) : is_name(at(i)) ? read_name(i) : i + 1;
    tokens_.clear();
  }

 private:
  static constexpr std::size_t kDeepestBlock = 100;  // CPython's own limit.

  std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i].text : ""; }

  std::string dotted_name(std::size_t& i) const {
    std::string path(at(i++));
    for (; at(i) == "." && is_name(at(i + 1)); i += 2) path.append(".").append(at(i + 1));
    return path;
  }

  std::size_t read_name(std::size_t i) {
    Name name{at(i - 1) == "." ? "." : "", tokens_[i].line};
    name.path += dotted_name(i);
    const std::size_t after = at(i) == "[" ? tokens_[i].partner + 1 : i;
    name.is_called = at(after) == "(";
    name.is_assigned = at(i) == "=";
    name.is_added_to =
        at(after) == "+=" ||
        (after != i && (at(after) == "=" || (at(after) == "." && at(after + 1) == "append")));
    std::size_t operand = (name.is_called ? after : i) + 1;
    if (name.is_called && at(operand + 1) == "=") operand += 2;
    if ((name.is_called || name.is_assigned) && at(operand) != ")")
      name.operand = dotted_name(operand);
    script_.names_.push_back(std::move(name));
    return i;
  }

  std::size_t read_import(std::size_t i) {
    const std::string_view from = at(0) == "from" ? at(1) : "";
    for (++i; i < tokens_.size() && at(i) != ";"; ++i) {
      if (!is_name(at(i))) continue;
      const std::string_view first = at(i);
      dotted_name(i);
      const std::string_view bound = at(i) == "as" ? at(++i) : first;
      script_.packages_[std::string(bound)] = from.empty() ? first : from;
      if (at(i) == ";") break;
    }
    return i;
  }

  Script& script_;
  std::vector<Token> tokens_;
  std::vector<std::size_t> brackets_;
  std::vector<std::pair<std::size_t, int>> blocks_;  // Their indentation and statement.
  std::size_t indent_ = 0;
  bool is_continued_ = false;
};

bool Name::is(Spellings spellings) const {
  return std::ranges::any_of(spellings, [&](std::string_view each) {
    return path.ends_with(each) && (path.size() == each.size() || each.starts_with('.') ||
                                    path[path.size() - each.size() - 1] == '.');
  });
}

bool Names::use(Spellings spellings) const {
  return std::any_of(begin(), end(), [&](const Name& name) { return name.is(spellings); });
}

bool Names::call(Spellings spellings) const {
  return std::any_of(begin(), end(),
                     [&](const Name& name) { return name.is_called && name.is(spellings); });
}

Script::Script(const std::vector<std::string>& lines) {
  Parser parser(*this);
  for (int line = 1; line <= std::ssize(lines); ++line) parser.add_line(lines[line - 1], line);
  parser.end_statement();
}

std::string_view Script::package_of(std::string_view name) const {
  const auto found = packages_.find(name);
  return found == packages_.end() ? std::string_view() : found->second;
}

Names Script::names_in(int first_line, int last_line) const {
  const auto first = std::ranges::lower_bound(names_, first_line, {}, &Name::line);
  return {{first, std::ranges::upper_bound(first, names_.end(), last_line, {}, &Name::line)}};
}

Names Script::names_at(int line) const {
  const auto closing = closing_lines_.find(line);
  return names_in(line, closing == closing_lines_.end() ? line : closing->second);
}

bool Script::unpacks_keywords_at(int line) const {
  const auto closing = closing_lines_.find(line);
  const auto next = unpacking_lines_.lower_bound(line);
  return closing != closing_lines_.end() && next != unpacking_lines_.end() &&
         *next <= closing->second;
}

Names Script::names_around(int line) const {
  const std::vector<const Statement*> around = statements_around(line);
  if (around.empty() || around.back()->keyword != "def") return names();
  return names_in(around.back()->first, around.back()->end);
}

std::vector<const Statement*> Script::statements_around(int line) const {
  std::vector<const Statement*> around;
  auto index =
      std::ranges::upper_bound(statements_, line, {}, &Statement::first) - statements_.begin() - 1;
  for (; index >= 0 && (around.empty() || around.back()->keyword != "def");
       index = statements_[index].parent)
    around.push_back(&statements_[index]);
  return around;
}

NameWords::NameWords(std::string_view name) {
  unsigned char previous = '_';
  for (const unsigned char c : name) {
    const bool begins = std::isalnum(previous) == 0 ||
                        (std::isupper(c) && !std::isupper(previous)) ||
                        !std::isdigit(c) != !std::isdigit(previous);
    if (std::isalnum(c) && begins) words_.emplace_back();
    if (std::isalnum(c)) words_.back() += static_cast<char>(std::tolower(c));
    previous = c;
  }
}

bool NameWords::has(Spellings words) const {
  return std::ranges::find_first_of(words_, words) != words_.end();
}

bool NameWords::has_start(Spellings starts) const {
  const auto begins_with = [](std::string_view word, std::string_view start) {
    return word.starts_with(start);
  };
  return std::ranges::find_first_of(words_, starts, begins_with) != words_.end();
}

bool NameWords::starts_with(Spellings words) const {
  return !words_.empty() && std::ranges::count(words, words_.front()) > 0;
}

}  // namespace stoker::attribution
