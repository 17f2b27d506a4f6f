#pragma once

#include <netinet/in.h>

#include <string>
#include <vector>

namespace stoker::tune {

// What keeps a trial from changing files.
enum class Sandbox { Overlay, Landlock, None };

// An address of this machine. IPv4 is held in its mapped form, ::ffff:a.b.c.d.
struct HostAddress {
  in6_addr address;
  std::string interface;
};

// What ranks need in order to find each other by this machine's name.
struct Host {
  std::vector<HostAddress> addresses;
  std::string names;  // Lines for /etc/hosts.
};

// How a trial is shut in.
struct Confinement {
  Sandbox files = Sandbox::None;
  bool must_cover_job = true;    // An overlay that leaves the job's folder read-only will not do.
  bool closes_network = false;   // With it, every other way to a process outside.
  bool has_own_network = false;  // Namespaces for the network and for IPC.
  bool has_gatekeeper = false;
  Host host;
};

}  // namespace stoker::tune
