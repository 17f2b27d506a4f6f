#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::data {

// Calls `visit` with the relative path of each file under `root`, in no order, and returns the
// folders at its top. It follows links, and passes over hidden names and packs.
std::vector<std::string> walk_folder(const std::string& root,
                                     const std::function<void(std::string_view)>& visit);

}  // namespace stoker::data
