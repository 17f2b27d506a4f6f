#pragma once

#include <string_view>

namespace stoker::data {

// What a file's first bytes say that it is, as in "an HDF5 file"; empty if they say nothing.
std::string_view format_by_signature(std::string_view head);

bool is_gzip(std::string_view head);
bool is_parquet(std::string_view head);

}  // namespace stoker::data
