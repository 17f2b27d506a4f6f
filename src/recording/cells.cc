#include "recording/cells.h"

#include <fmt/core.h>

#include <set>

namespace stoker::recording {

CellNames::CellNames(const model::Run& run) {
  std::set<std::int64_t> taken;
  for (const model::Process& process : run.processes) {
    for (const model::Note* cell : process.notes_on("cell")) {
      if (const auto number = cell->integer("number"); number && taken.insert(*number).second)
        names_[cell->text("file")] = fmt::format("In[{}]", *number);
    }
  }
}

std::string CellNames::name_of(const std::string& file) const {
  const auto cell = names_.find(file);
  return cell == names_.end() ? file : cell->second;
}

void CellNames::rename_in_notes(model::Run& run) const {
  if (names_.empty()) return;
  for (model::Process& process : run.processes) {
    for (model::Note& note : process.notes) {
      if (const auto file = note.fields.find("file"); file != note.fields.end())
        file->second = name_of(file->second);
    }
  }
}

}  // namespace stoker::recording
