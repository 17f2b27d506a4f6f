#include "diagnose/source_code.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::diagnose {
namespace {

constexpr int kLongestStatement = 100;

bool has_line(const Code& code, int line) { return line >= 1 && line <= std::ssize(code); }

// Blank lines, and the closing bracket of a long statement, do not end a block.
std::optional<std::size_t> indentation(const std::string& line) {
  const std::size_t first = line.find_first_not_of(" \t");
  if (first == std::string::npos || contains(")]}", line.substr(first, 1))) return std::nullopt;
  return first;
}

int last_line_of_statement(const Code& code, int line) {
  int depth = 0;
  for (int last = line; has_line(code, last) && last < line + kLongestStatement; ++last) {
    for (const char c : code[last - 1]) {
      depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    }
    if (depth <= 0 && !code[last - 1].ends_with('\\')) return last;
  }
  return line;
}

bool opens_function(std::string_view line) {
  return trim(line).starts_with("def ") || trim(line).starts_with("async def ");
}

}  // namespace

const Code& code_of(const model::Sources& sources, const std::string& file) {
  static const Code none;
  const auto source = sources.find(file);
  return source == sources.end() ? none : source->second.code;
}

model::Location locate(const model::Sources& sources, const model::Frame& frame) {
  const auto source = sources.find(frame.file);
  if (source == sources.end()) return {frame};
  if (const auto text = source->second.text.find(frame.line); text != source->second.text.end()) {
    return {frame, text->second};
  }
  // Only sampled lines are kept with their strings.
  std::string text(trim(lines_between(source->second.code, frame.line, frame.line)));
  for (std::size_t at = 0; (at = text.find("\"\"", at)) != std::string::npos; at += 4)
    text.insert(at + 1, "…");
  return {frame, text};
}

std::optional<model::Location> only_line_with(const model::Sources& sources, const char* pattern) {
  const Pattern wanted(pattern);
  std::vector<model::Frame> found;
  for (const auto& [file, source] : sources) {
    for (int line = 1; line <= std::ssize(source.code); ++line) {
      if (wanted.found_in(source.code[line - 1])) found.push_back({file, line});
    }
  }
  return found.size() == 1 ? std::optional(locate(sources, found.front())) : std::nullopt;
}

std::string lines_between(const Code& code, int first, int last) {
  std::string text;
  for (int line = first; line <= last && has_line(code, line); ++line)
    text += code[line - 1] + "\n";
  return text;
}

std::string statement_at(const Code& code, int line) {
  return lines_between(code, line, last_line_of_statement(code, line));
}

int last_line_of_block(const Code& code, int line) {
  if (!has_line(code, line)) return line;
  const std::size_t own = indentation(code[line - 1]).value_or(0);
  int last = last_line_of_statement(code, line);
  while (has_line(code, last + 1) && indentation(code[last]).value_or(own + 1) > own) ++last;
  return last;
}

std::string block_at(const Code& code, int line) {
  return lines_between(code, line, last_line_of_block(code, line));
}

std::vector<int> enclosing_blocks(const Code& code, int line) {
  std::vector<int> openers;
  if (!has_line(code, line)) return openers;
  std::size_t depth = indentation(code[line - 1]).value_or(std::string::npos);
  for (int above = line - 1; above >= 1 && depth > 0; --above) {
    if (indentation(code[above - 1]).value_or(depth) >= depth) continue;
    depth = *indentation(code[above - 1]);
    openers.push_back(above);
    if (opens_function(code[above - 1])) break;
  }
  return openers;
}

std::string function_around(const Code& code, int line) {
  const std::vector<int> openers = enclosing_blocks(code, line);
  if (!openers.empty() && opens_function(code[openers.back() - 1])) {
    return block_at(code, openers.back());
  }
  return lines_between(code, 1, static_cast<int>(code.size()));
}

}  // namespace stoker::diagnose
