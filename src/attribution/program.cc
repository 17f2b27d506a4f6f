#include "attribution/program.h"

#include "base/text.h"

namespace stoker::attribution {

const Script& Program::script(const std::string& file) const {
  static const model::SourceFile none;
  const auto source = sources_.find(file);
  return scripts_.try_emplace(file, (source == sources_.end() ? none : source->second).code)
      .first->second;
}

model::Location Program::locate(const model::Frame& frame) const {
  const auto source = sources_.find(frame.file);
  if (source == sources_.end()) return {frame};
  const auto& [code, sampled] = source->second;
  if (const auto text = sampled.find(frame.line); text != sampled.end())
    return {frame, text->second};
  if (frame.line < 1 || frame.line > std::ssize(code)) return {frame};
  std::string text(trim(code[frame.line - 1]));
  for (std::size_t at = 0; (at = text.find("\"\"", at)) != std::string::npos; at += 4)
    text.insert(at + 1, "…");
  return {frame, text};
}

std::vector<model::Frame> Program::lines_with(const Wanted& wanted) const {
  std::vector<model::Frame> lines;
  for (const auto& [file, source] : sources_) {
    for (const Name& name : script(file).names()) {
      if (!wanted(name)) continue;
      const Statement& outermost = *script(file).statements_around(name.line).back();
      const model::Frame line{file, name.line,
                              outermost.keyword == "def" ? outermost.defines : "<module>"};
      if (lines.empty() || lines.back() != line) lines.push_back(line);
    }
  }
  return lines;
}

std::optional<model::Location> Program::only_line_with(const Wanted& wanted) const {
  const std::vector<model::Frame> lines = lines_with(wanted);
  return lines.size() == 1 ? std::optional(locate(lines.front())) : std::nullopt;
}

std::optional<model::Location> Program::line_that_sets(Spellings spellings) const {
  for (const std::string_view spelling : spellings) {
    const auto sets = [&](const Name& name) {
      return (name.is_called || name.is_assigned) && name.is({spelling}) &&
             name.operand != "False" && name.operand != "None";
    };
    if (auto line = only_line_with(sets)) return line;
  }
  return std::nullopt;
}

}  // namespace stoker::attribution
