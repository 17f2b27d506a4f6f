#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Readers of a network namespace's tables in `folder`, which is /proc/PID/net.
namespace stoker::tune {

using SocketId = std::uint64_t;  // Its inode.

// Those that would take a connection or a datagram sent to `port`, at any address.
std::vector<SocketId> sockets_at_port(const std::string& folder, bool is_tcp, int port);

struct UnixSocket {
  SocketId id;
  std::string name;  // A path, or an abstract name with '@' for each zero byte.
};

// Those that have a name and wait for others; not the connections that they have accepted.
std::vector<UnixSocket> named_unix_sockets(const std::string& folder);

}  // namespace stoker::tune
