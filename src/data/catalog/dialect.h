#pragma once

#include "data/catalog/listed_files.h"
#include "data/formats/delimited.h"

namespace stoker::data {

struct ManifestForm {
  Dialect dialect;
  BareNames bare;
  bool has_even_rows = true;  // Not looked into where commas or semicolons delimit.
};

// The right dialect sets apart cells that are paths, best of all paths that exist in `folders`.
ManifestForm find_form(std::string_view text, const std::vector<std::string>& folders);

}  // namespace stoker::data
