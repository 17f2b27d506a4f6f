#pragma once

#include <sys/socket.h>

#include <optional>

#include "tune/sandbox/confinement.h"

namespace stoker::tune {

// Asks the name server, which a trial cannot.
Host describe_host();

// Nothing for other families than IPv4 and IPv6.
std::optional<in6_addr> ip_address_of(const sockaddr* address);
std::string format_address(const in6_addr& address);

bool is_local(const Host& host, const in6_addr& address);

}  // namespace stoker::tune
