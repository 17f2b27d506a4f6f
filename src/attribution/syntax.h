#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace stoker::attribution {

// The syntax of the user's Python, as far as Stoker needs it: statements, blocks, imports and the
// names that are used. It reads code without comments or the contents of strings, takes any text,
// and counts lines from 1.

using Spellings = std::initializer_list<std::string_view>;

// A use of a dotted name. One that follows an expression, as in `f().to`, begins with its dot.
struct Name {
  std::string path;
  int line = 0;
  bool is_called = false;
  bool is_assigned = false;  // Also as a keyword argument.
  bool is_added_to = false;  // By `+=`, or by assigning or appending to an item.
  std::string operand;       // The first name or literal that it is given.

  std::string_view first() const { return std::string_view(path).substr(0, path.find('.')); }
  std::string_view last() const { return std::string_view(path).substr(path.rfind('.') + 1); }
  // Whether it ends in one of these. A spelling that begins with a dot must be an attribute.
  bool is(Spellings spellings) const;
};

struct Names : std::span<const Name> {
  bool use(Spellings spellings) const;
  bool call(Spellings spellings) const;
};

struct Statement {
  int first = 0;
  int last = 0;
  int end = 0;      // Of the block that it opens.
  int parent = -1;  // The statement that opens its own block.
  std::string keyword;
  std::string defines;  // The function's or the class's name.
};

class Script {
 public:
  explicit Script(const std::vector<std::string>& lines);

  const std::vector<Statement>& statements() const { return statements_; }
  // The package that a name was imported from, or empty.
  std::string_view package_of(std::string_view name) const;

  Names names() const { return {names_}; }
  Names names_in(int first_line, int last_line) const;
  // From `line` until the brackets that open on it are closed.
  Names names_at(int line) const;
  // Whether that stretch passes `**options`.
  bool unpacks_keywords_at(int line) const;
  // Of the whole function around `line`, or of the file if it is in none.
  Names names_around(int line) const;
  // The statement at `line`, then those that open the blocks around it, as far as a `def`.
  std::vector<const Statement*> statements_around(int line) const;

 private:
  friend class Parser;

  std::vector<Name> names_;
  std::vector<Statement> statements_;
  std::map<int, int> closing_lines_;
  std::set<int> unpacking_lines_;
  std::map<std::string, std::string, std::less<>> packages_;
};

// The words of a name such as `grand_total` or `RandomCrop`, in lower case.
class NameWords {
 public:
  explicit NameWords(std::string_view name);

  bool has(Spellings words) const;
  bool has_start(Spellings starts) const;
  bool starts_with(Spellings words) const;

 private:
  std::vector<std::string> words_;
};

}  // namespace stoker::attribution
