#include "tune/sandbox/own_files.h"

#include <cstdio>

namespace stoker::tune {

bool OwnFiles::has(const Place& place) const {
  return !place.is_in_other_process && (lies_in(place.path, kept_) || paths_.contains(place.path));
}

void OwnFiles::claim(const Place& place, mode_t type) {
  if (!place.exists() && !place.is_in_other_process && !has(place)) paths_[place.path] = type;
}

void OwnFiles::claim_contents(const Place& folder, const Place& new_name) {
  const std::string prefix = folder.path + "/";
  std::map<std::string, mode_t> moved;
  for (auto each = paths_.lower_bound(prefix);
       each != paths_.end() && each->first.starts_with(prefix); ++each) {
    moved[new_name.path + each->first.substr(folder.path.size())] = each->second;
  }
  paths_.merge(moved);
}

void OwnFiles::remove_all() const {
  // Contents come before their folder, which stays if another process has put something in it.
  for (auto each = paths_.rbegin(); each != paths_.rend(); ++each) {
    const auto& [path, type] = *each;
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && (type == 0 || type == (status.st_mode & S_IFMT)))
      std::remove(path.c_str());
  }
}

}  // namespace stoker::tune
