#pragma once

#include "tune/sandbox/confinement.h"

namespace stoker::tune {

// In a new network namespace: starts the loopback device, and has it answer to the host's
// addresses under the names of their interfaces, which NCCL_SOCKET_IFNAME and its like may ask for.
void start_loopback(const Host& host);

// In a new mount namespace: lets the host's name resolve without a name server.
void add_host_names(const Host& host, const std::string& kept);

}  // namespace stoker::tune
