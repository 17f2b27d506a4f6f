#include "probe/interfaces.h"

#include <net/if.h>

#include <algorithm>

#include "base/text.h"

namespace stoker::probe {

std::vector<std::string> network_interfaces() {
  std::vector<std::string> names;
  struct if_nameindex* all = if_nameindex();
  for (const auto* each = all; each != nullptr && each->if_name != nullptr; ++each)
    names.emplace_back(each->if_name);
  if (all != nullptr) if_freenameindex(all);
  return names;
}

bool nccl_would_choose(std::string_view setting, std::string_view interface) {
  const bool excludes = setting.starts_with('^');
  setting.remove_prefix(excludes ? 1 : 0);
  const bool is_exact = setting.starts_with('=');
  const std::vector<std::string_view> names = split(setting.substr(is_exact ? 1 : 0), ',');
  return excludes != std::any_of(names.begin(), names.end(), [&](std::string_view name) {
           return !name.empty() && (is_exact ? interface == name : interface.starts_with(name));
         });
}

}  // namespace stoker::probe
