#include "tune/sandbox/own_network.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "tune/sandbox/namespaces.h"

namespace stoker::tune {
namespace {

template <typename Plain>
std::string bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(unsigned short type, const std::string& value) {
  std::string bytes = bytes_of(rtattr{static_cast<unsigned short>(RTA_LENGTH(value.size())), type});
  bytes += value;
  bytes.resize(RTA_ALIGN(bytes.size()));
  return bytes;
}

// One that cannot be added, as where IPv6 is off, is done without.
void add_to_loopback(const Fd& routing, const HostAddress& each) {
  const bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&each.address);
  std::string body =
      bytes_of(ifaddrmsg{.ifa_family = static_cast<__u8>(is_ipv4 ? AF_INET : AF_INET6),
                         .ifa_prefixlen = static_cast<__u8>(is_ipv4 ? 32 : 128),
                         .ifa_flags = IFA_F_NODAD,
                         .ifa_index = if_nametoindex("lo")});
  body +=
      attribute(IFA_LOCAL, is_ipv4 ? bytes_of(each.address.s6_addr32[3]) : bytes_of(each.address));
  if (is_ipv4 && !each.interface.empty()) body += attribute(IFA_LABEL, each.interface + '\0');
  const nlmsghdr header{.nlmsg_len = static_cast<__u32>(NLMSG_LENGTH(body.size())),
                        .nlmsg_type = RTM_NEWADDR,
                        .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE};
  write_all(routing.get(), bytes_of(header) + body);
}

}  // namespace

void start_loopback(const Host& host) {
  const Fd routing(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  ifreq device{};
  std::strcpy(device.ifr_name, "lo");
  device.ifr_flags = IFF_UP;
  if (ioctl(routing.get(), SIOCSIFFLAGS, &device) != 0) throw system_error("no loopback device");
  for (const HostAddress& each : host.addresses) {
    const bool is_there = each.interface == "lo" && each.address.s6_addr[12] == IN_LOOPBACKNET;
    if (!is_there && !IN6_IS_ADDR_LINKLOCAL(&each.address)) add_to_loopback(routing, each);
  }
}

void add_host_names(const Host& host, const std::string& kept) {
  const std::string copy = kept + "/hosts";
  write_new_file(copy, read_file("/etc/hosts").value_or("") + "\n" + host.names);
  attach_mounts(clone_mounts(copy), "/etc/hosts");
}

}  // namespace stoker::tune
