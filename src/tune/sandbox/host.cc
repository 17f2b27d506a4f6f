#include "tune/sandbox/host.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

namespace stoker::tune {
namespace {

std::vector<HostAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  std::vector<HostAddress> addresses;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (const auto address = ip_address_of(each->ifa_addr))
      addresses.push_back({*address, each->ifa_name});
  }
  freeifaddrs(first);
  return addresses;
}

struct Resolved {
  std::string full_name;
  std::vector<in6_addr> addresses;
};

Resolved resolve(const char* name) {
  const addrinfo wanted{.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(name, nullptr, &wanted, &first) != 0) return {};
  Resolved resolved{first->ai_canonname != nullptr ? first->ai_canonname : name};
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const std::optional<in6_addr> address = ip_address_of(each->ai_addr);
    if (address && !IN6_IS_ADDR_LINKLOCAL(&*address)) resolved.addresses.push_back(*address);
  }
  freeaddrinfo(first);
  return resolved;
}

}  // namespace

Host describe_host() {
  Host host{interface_addresses()};
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  const Resolved own = resolve(name.data());
  for (const in6_addr& address : own.addresses) {
    if (!is_local(host, address)) host.addresses.push_back({address, ""});
    host.names += fmt::format("{} {} {}\n", format_address(address), own.full_name, name.data());
  }
  if (own.addresses.empty()) host.names = fmt::format("127.0.0.1 {}\n", name.data());
  // A scheduler may know this machine by another name.
  if (const char* master = std::getenv("MASTER_ADDR")) {
    for (const in6_addr& address : resolve(master).addresses) {
      if (is_local(host, address))
        host.names += fmt::format("{} {}\n", format_address(address), master);
    }
  }
  return host;
}

std::optional<in6_addr> ip_address_of(const sockaddr* address) {
  if (address == nullptr) return std::nullopt;
  if (address->sa_family == AF_INET6)
    return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
  if (address->sa_family != AF_INET) return std::nullopt;
  in6_addr mapped{};
  mapped.s6_addr32[2] = htonl(0xffff);
  mapped.s6_addr32[3] = reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
  return mapped;
}

std::string format_address(const in6_addr& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return IN6_IS_ADDR_V4MAPPED(&address)
             ? inet_ntop(AF_INET, &address.s6_addr32[3], text.data(), text.size())
             : inet_ntop(AF_INET6, &address, text.data(), text.size());
}

bool is_local(const Host& host, const in6_addr& address) {
  if (IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address)) return true;
  const std::uint32_t ipv4 = ntohl(address.s6_addr32[3]);
  if (IN6_IS_ADDR_V4MAPPED(&address) && (ipv4 == INADDR_ANY || ipv4 >> 24 == IN_LOOPBACKNET))
    return true;
  return std::any_of(host.addresses.begin(), host.addresses.end(), [&](const HostAddress& each) {
    return IN6_ARE_ADDR_EQUAL(&each.address, &address);
  });
}

}  // namespace stoker::tune
