#pragma once

#include <map>
#include <string>

#include "model/evidence/run.h"

namespace stoker::recording {

// A notebook's cells run as files with names such as "64753981.py". The user knows them as "In[3]".
class CellNames {
 public:
  // From the hook's notes.
  explicit CellNames(const model::Run& run);

  std::string name_of(const std::string& file) const;
  void rename_in_notes(model::Run& run) const;

 private:
  std::map<std::string, std::string> names_;
};

}  // namespace stoker::recording
