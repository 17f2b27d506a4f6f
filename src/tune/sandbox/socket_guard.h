#pragma once

#include <map>

#include "tune/sandbox/confinement.h"
#include "tune/sandbox/own_files.h"
#include "tune/sandbox/refusals.h"
#include "tune/sandbox/socket_tables.h"

namespace stoker::tune {

// Lets a trial connect and send only to sockets of its own. A network namespace does not do that
// for sockets with a path, nor tell what the trial missed; without one, this does all of it.
class SocketGuard {
 public:
  SocketGuard(const Confinement& confinement, OwnFiles& own_files, RefusalLog& refusals)
      : confinement_(confinement), own_files_(own_files), refusals_(refusals) {}

  Rules rules();

 private:
  enum class Act { Connect, Send };
  using Lookup = std::function<std::vector<SocketId>(const std::string& tables)>;

  void adopt(const Call& call);
  Answer judge_bind(const Call& call);
  Answer judge_messages(const Call& call, std::size_t count);
  Answer judge_destination(const Call& call, std::uint64_t address, std::size_t size, Act act);
  Answer judge_path(const Call& call, const std::string& path);
  Answer judge_ip(const Call& call, const in6_addr& address, int port, Act act);
  Answer judge_local(const Call& call, const std::string& place, const Lookup& lookup);
  bool is_here(const in6_addr& address) const;

  const Confinement& confinement_;
  OwnFiles& own_files_;
  RefusalLog& refusals_;
  std::map<SocketId, std::string> own_;     // With the path of a descriptor, in /proc.
  std::map<std::string, SocketId> served_;  // Saves reading the tables again.
};

}  // namespace stoker::tune
