#include "tune/sandbox/socket_guard.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "base/pattern.h"
#include "tune/sandbox/host.h"

namespace stoker::tune {
namespace {

constexpr int kNameServerPort = 53;
constexpr const char* kNameServer = "a name server";

// These only say who a user is, or belong to the GPU's driver.
bool is_harmless_service(std::string_view path) {
  static const Pattern services(
      R"(^(/var)?/(lib/sss/pipes/nss$|run/(nslcd/socket$|systemd/userdb/|samba/winbindd/pipe$|)"
      R"(nvidia-(persistenced|fabricmanager)/socket$)))");
  return services.found_in(path);
}

bool is_name_service(std::string_view path) {
  static const Pattern services(R"(^(/var)?/run/(nscd|systemd/resolve|avahi-daemon)/)");
  return services.found_in(path);
}

SocketId socket_at(const std::string& descriptor) {
  struct stat status {};
  return stat(descriptor.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// "TCP", "UDPv6" or the like.
std::string protocol_of(const Call& call) {
  std::array<char, 64> name{};
  getxattr(call.descriptor_path(0).c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

struct SocketAddress {
  SocketAddress(const Call& call, std::uint64_t address, std::size_t length)
      : size(std::min(length, sizeof storage)) {
    call.copy(address, &storage, size);
  }

  template <typename Form>
  const Form& as() const {
    return reinterpret_cast<const Form&>(storage);
  }

  // Starts with a zero byte if it is abstract. Empty for other families.
  std::string unix_name() const {
    constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
    if (storage.ss_family != AF_UNIX || size <= kStart) return "";
    const std::string name(&as<char>() + kStart, size - kStart);
    return name[0] == '\0' ? name : name.substr(0, name.find('\0'));
  }

  sockaddr_storage storage{};
  std::size_t size;
};

// Raw sockets, SCTP, vsock and the rest have ways out that the other rules do not see.
Answer judge_socket(const Call& call) {
  const int family = call.integer(0);
  if (family == AF_NETLINK || family == AF_ALG) return Answer::proceed();
  if (family != AF_INET && family != AF_INET6) return Answer::fail(EAFNOSUPPORT);
  const int type = call.integer(1) & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
  const int protocol = call.integer(2);
  const bool is_plain = (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) ||
                        (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP));
  return is_plain ? Answer::proceed() : Answer::fail(EPROTONOSUPPORT);
}

}  // namespace

void SocketGuard::adopt(const Call& call) {
  const std::string descriptor = call.descriptor_path(0);
  if (const SocketId id = socket_at(descriptor); id != 0) own_[id] = descriptor;
}

Answer SocketGuard::judge_bind(const Call& call) {
  adopt(call);
  const std::string name = SocketAddress(call, call.argument(1), call.integer(2)).unix_name();
  if (!name.empty() && name[0] != '\0')
    own_files_.claim(find_place(call, AT_FDCWD, name, LastLink::Keep), S_IFSOCK);
  return Answer::proceed();
}

Answer SocketGuard::judge_messages(const Call& call, std::size_t count) {
  for (std::size_t index = 0; index < std::min<std::size_t>(count, IOV_MAX); ++index) {
    const auto message = call.read<msghdr>(call.argument(1) + index * sizeof(mmsghdr));
    const Answer answer = judge_destination(call, reinterpret_cast<std::uint64_t>(message.msg_name),
                                            message.msg_namelen, Act::Send);
    if (!answer.proceeds) return answer;
  }
  return Answer::proceed();
}

Answer SocketGuard::judge_destination(const Call& call, std::uint64_t address, std::size_t size,
                                      Act act) {
  if (address == 0 || size == 0) return Answer::proceed();
  SocketAddress destination(call, address, size);
  // IPv4 sends to an address that has no family.
  if (destination.storage.ss_family == AF_UNSPEC && act == Act::Send)
    destination.storage.ss_family = AF_INET;
  if (const auto ip = ip_address_of(&destination.as<sockaddr>()))
    return judge_ip(call, *ip, ntohs(destination.as<sockaddr_in>().sin_port), act);
  std::string name = destination.unix_name();
  if (name.empty()) return Answer::proceed();
  if (name[0] != '\0') return judge_path(call, name);
  std::replace(name.begin(), name.end(), '\0', '@');
  return judge_local(call, name, [&](const std::string& tables) {
    std::vector<SocketId> sockets;
    for (const UnixSocket& each : named_unix_sockets(tables)) {
      if (each.name == name) sockets.push_back(each.id);
    }
    return sockets;
  });
}

Answer SocketGuard::judge_path(const Call& call, const std::string& path) {
  const Place place = find_place(call, AT_FDCWD, path, LastLink::Follow);
  if (own_files_.has(place) || is_harmless_service(place.path)) return Answer::proceed();
  if (place.type != S_IFSOCK) return Answer::fail(place.exists() ? ECONNREFUSED : ENOENT);
  const bool is_lookup = is_name_service(place.path);
  refusals_.note(is_lookup ? kNameServer : place.path, is_lookup);
  // Not ECONNREFUSED, on which a client may take the socket for stale and delete it.
  return Answer::fail(EPERM);
}

// The host's name may resolve to an address that is not its own. Only a namespace makes it so.
bool SocketGuard::is_here(const in6_addr& address) const {
  const std::vector<HostAddress>& known = confinement_.host.addresses;
  const auto is_only_named = [&](const HostAddress& each) {
    return each.interface.empty() && IN6_ARE_ADDR_EQUAL(&each.address, &address);
  };
  return is_local(confinement_.host, address) &&
         (confinement_.has_own_network || std::none_of(known.begin(), known.end(), is_only_named));
}

Answer SocketGuard::judge_ip(const Call& call, const in6_addr& address, int port, Act act) {
  if (port == kNameServerPort) {
    refusals_.note(kNameServer, true);
    return Answer::fail(ENETUNREACH);
  }
  const std::string protocol = protocol_of(call);
  const bool is_tcp = !protocol.starts_with("UDP");
  const std::string text = format_address(address);
  const std::string place =
      fmt::format("{}:{}{}", IN6_IS_ADDR_V4MAPPED(&address) ? text : "[" + text + "]", port,
                  is_tcp ? "" : " (UDP)");
  if (is_here(address)) {
    if (!is_tcp) adopt(call);  // Sending gives it a port, to which the answer comes.
    return judge_local(call, place, [&](const std::string& tables) {
      return sockets_at_port(tables, is_tcp, port);
    });
  }
  // Launchers connect a datagram socket to a far address only to read their own from it. Left
  // unconnected, it gives them 0.0.0.0, which serves as well, and it can send nothing.
  const bool asks_for_route = !is_tcp && act == Act::Connect;
  refusals_.note(place, asks_for_route);
  return asks_for_route && protocol == "UDP" ? Answer::give(0) : Answer::fail(ENETUNREACH);
}

Answer SocketGuard::judge_local(const Call& call, const std::string& place, const Lookup& lookup) {
  const auto known = served_.find(place);
  if (known != served_.end() && socket_at(own_[known->second]) == known->second)
    return Answer::proceed();
  const std::vector<SocketId> found = lookup(call.in_proc("net"));
  const auto is_own = [&](SocketId id) { return own_.contains(id); };
  if (!found.empty() && std::all_of(found.begin(), found.end(), is_own)) {
    served_[place] = found.front();
    refusals_.withdraw(place);
    return Answer::proceed();
  }
  if (!confinement_.has_own_network) {
    if (!found.empty()) refusals_.note(place);
    // Even if nothing listens there: the firewall may send that port on to a container.
    return Answer::fail(ECONNREFUSED);
  }
  if (found.empty() && !lookup("/proc/self/net").empty()) refusals_.note(place);
  return Answer::proceed();
}

Rules SocketGuard::rules() {
  return {
      {__NR_socket, judge_socket, {.argument = 0, .any_of = ~std::uint32_t{AF_UNIX}}},
      {__NR_bind, [this](const Call& call) { return judge_bind(call); }},
      {__NR_listen,
       [this](const Call& call) {
         adopt(call);
         return Answer::proceed();
       }},
      {__NR_connect,
       [this](const Call& call) {
         return judge_destination(call, call.argument(1), call.integer(2), Act::Connect);
       }},
      {__NR_sendto,
       [this](const Call& call) {
         return judge_destination(call, call.argument(4), call.integer(5), Act::Send);
       },
       {.argument = 5}},
      {__NR_sendmsg, [this](const Call& call) { return judge_messages(call, 1); }},
      {__NR_sendmmsg, [this](const Call& call) { return judge_messages(call, call.integer(2)); }},
  };
}

}  // namespace stoker::tune
