#include "data/common/url_text.h"

#include <algorithm>

namespace stoker::data {

std::string without_keys(std::string_view text) {
  constexpr std::string_view kMark = "://";
  std::string shown;
  for (std::size_t mark = text.find(kMark); mark != std::string_view::npos;
       mark = text.find(kMark)) {
    shown += text.substr(0, mark + kMark.size());
    text.remove_prefix(mark + kMark.size());
    const std::string_view url = text.substr(0, text.find_first_of(" \n'\""));
    const std::string_view place = url.substr(0, url.find('?'));
    shown += place.substr(place.rfind('@') + 1);
    text.remove_prefix(url.size());
  }
  return shown.append(text);
}

}  // namespace stoker::data
