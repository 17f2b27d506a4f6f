#include "diagnose/frameworks/settings.h"

#include "base/pattern.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose::frameworks {

std::optional<model::Location> line_that_sets(const model::Sources& sources,
                                              const std::vector<const char*>& patterns) {
  static const Pattern definition(R"(^\s*(?:def|class)\s+(\w+))");
  for (const char* expression : patterns) {
    const Pattern pattern(expression);
    std::vector<model::Frame> lines;
    for (const auto& [file, source] : sources) {
      for (int line = 1; line <= std::ssize(source.code); ++line) {
        const std::string& text = source.code[line - 1];
        if (pattern.found_in(text) && !definition.found_in(text))
          lines.push_back({file, line, "<module>"});
      }
    }
    if (lines.size() != 1) continue;
    model::Frame& frame = lines.front();
    const Code& code = code_of(sources, frame.file);
    for (const int opener : enclosing_blocks(code, frame.line)) {
      if (const auto name = definition.groups_in(code[opener - 1])) frame.function = name->front();
    }
    return locate(sources, frame);
  }
  return std::nullopt;
}

}  // namespace stoker::diagnose::frameworks
