#pragma once

#include <functional>

#include "attribution/syntax.h"
#include "model/evidence/source.h"

namespace stoker::attribution {

// The user's files, as a recording keeps them. Each is parsed when it is first asked about.
class Program {
 public:
  using Wanted = std::function<bool(const Name&)>;

  explicit Program(const model::Sources& sources) : sources_(sources) {}

  const model::Sources& sources() const { return sources_; }
  // Empty if the file was not kept.
  const Script& script(const std::string& file) const;
  Names names_at(const model::Frame& frame) const {
    return script(frame.file).names_at(frame.line);
  }

  model::Location locate(const model::Frame& frame) const;
  std::optional<model::Location> locate(const std::optional<model::Frame>& frame) const {
    return frame ? std::optional(locate(*frame)) : std::nullopt;
  }

  std::vector<model::Frame> lines_with(const Wanted& wanted) const;
  // Of several there is no telling which is in force, so these give a line only if it is alone.
  std::optional<model::Location> only_line_with(const Wanted& wanted) const;
  // The first of these that is called or given a value on just one line.
  std::optional<model::Location> line_that_sets(Spellings spellings) const;

 private:
  const model::Sources& sources_;
  mutable std::map<std::string, Script> scripts_;
};

}  // namespace stoker::attribution
