#pragma once

#include <string>
#include <vector>

namespace stoker::probe {

std::vector<std::string> network_interfaces();

// NCCL_SOCKET_IFNAME is a list of prefixes; `^` before it excludes them, and `=` asks for whole
// names.
bool nccl_would_choose(std::string_view setting, std::string_view interface);

}  // namespace stoker::probe
