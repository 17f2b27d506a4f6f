#pragma once

#include <string>
#include <string_view>

#include "data/formats/zip.h"

namespace stoker::data {

// np.savez(out, np.load(file)) stores the names of the arrays, as arr_0, and none of their data.
bool holds_only_key_names(const ZipReader& npz);

// `files` says which they are.
std::string key_names_warning(std::string_view files);

}  // namespace stoker::data
