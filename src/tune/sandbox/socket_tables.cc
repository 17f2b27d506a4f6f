#include "tune/sandbox/socket_tables.h"

#include <fstream>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::tune {

std::vector<SocketId> sockets_at_port(const std::string& folder, bool is_tcp, int port) {
  constexpr std::string_view kListening = "0A";
  std::vector<SocketId> sockets;
  for (const char* version : {"", "6"}) {
    std::ifstream table(folder + (is_tcp ? "/tcp" : "/udp") + version);
    std::string line;
    std::getline(table, line);
    while (std::getline(table, line)) {
      const std::vector<std::string_view> fields = words(line);
      // Listeners come first, and a busy machine has a great many connections.
      if (fields.size() < 10 || (is_tcp && fields[3] != kListening)) break;
      if (parse_integer<int>(split(fields[1], ':').back(), 16) == port)
        sockets.push_back(parse_integer<SocketId>(fields[9]).value_or(0));
    }
  }
  return sockets;
}

std::vector<UnixSocket> named_unix_sockets(const std::string& folder) {
  // A listener, or a datagram socket in any state.
  static const Pattern row(R"(^\S+ \S+ \S+ (?:00010000 \S+|\S+ 0002) \S+ +(\d+) (.+)$)");
  std::vector<UnixSocket> sockets;
  std::ifstream table(folder + "/unix");
  for (std::string line; std::getline(table, line);) {
    if (const auto groups = row.groups_in(line))
      sockets.push_back(
          {parse_integer<SocketId>((*groups)[0]).value_or(0), std::string((*groups)[1])});
  }
  return sockets;
}

}  // namespace stoker::tune
