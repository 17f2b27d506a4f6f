#include <fmt/core.h>

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/logs/log_rules.h"

namespace stoker::diagnose::logs {
namespace {

bool spans_nodes(const model::Log& log) {
  std::set<std::string> hosts;
  for (const model::Message& message : log.messages) {
    if (!message.host.empty()) hosts.insert(message.host);
    if (parse_integer(message.value("nodes")) > 1) return true;
  }
  return hosts.size() > 1;
}

}  // namespace

MaybeFinding slow_transport(const model::Log& log) {
  using Kind = model::MessageKind;
  static const Pattern virtual_interface(
      R"((?:^|\])(docker\d*|br-\w+|veth\w*|virbr\d*|cni\d*|flannel[\w.]*|tun\d*|tailscale\d*|wl\w+):)");
  const model::Message* channel = first_of(log, {Kind::SocketChannel});
  const model::Message* cited = channel;
  for (const model::Message* network : log.of(Kind::Network)) {
    if (cited == nullptr && network->value("network") == "Socket") cited = network;
  }
  // Within one node NCCL names a network too, and sends nothing over it.
  if (cited == nullptr || (channel == nullptr && !spans_nodes(log))) return std::nullopt;

  model::Finding finding =
      finding_from("slow-transport", "NCCL sends its data over TCP sockets", *cited);
  finding.ranks.clear();
  if (const model::Message* used = first_of(log, {Kind::SocketInterface})) {
    finding.evidence.push_back("over " + shorten(used->value("interfaces"), 100));
    if (virtual_interface.found_in(used->value("interfaces"))) {
      finding.fixes.push_back(
          {"NCCL chose a virtual or wireless interface: name the fast one in NCCL_SOCKET_IFNAME."});
    }
  }
  if (first_of(log, {Kind::InfinibandDisabled}) != nullptr) {
    finding.evidence.emplace_back("NCCL_IB_DISABLE=1 is set");
    finding.fixes.push_back({"Unset NCCL_IB_DISABLE, if the nodes have InfiniBand or RoCE."});
  } else {
    if (const model::Message* missing = first_of(log, {Kind::InfinibandMissing}))
      finding.evidence.push_back("NCCL said: " + missing->text);
    finding.fixes.push_back(
        {"If the nodes have InfiniBand, RoCE or EFA, give the job libibverbs (or the vendor's "
         "plugin) and "
         "/dev/infiniband. If not, communicate less often, with gradient accumulation."});
  }
  return finding;
}

MaybeFinding no_interface(const model::Log& log) {
  const model::Message* error = first_of(log, {model::MessageKind::NoInterface});
  if (error == nullptr) return std::nullopt;
  model::Finding finding =
      finding_from("slow-transport", "NCCL found no network interface to use", *error);
  if (const model::Message* setting = first_of(log, {model::MessageKind::InterfaceSetting}))
    finding.evidence.push_back(
        fmt::format("NCCL_SOCKET_IFNAME={} matches none", trim(setting->value("value"))));
  finding.fixes.push_back(
      {"Unset NCCL_SOCKET_IFNAME, or set it to an interface that `ip link` lists on every node."});
  return finding;
}

MaybeFinding missed_rendezvous(const model::Log& log) {
  const model::Message* timeout = first_of(log, {model::MessageKind::RendezvousTimeout});
  if (timeout == nullptr) return std::nullopt;
  model::Finding finding =
      finding_from("rank-stalled", "The ranks did not all meet in time", *timeout);
  finding.ranks.clear();  // The one that complains is the one that came.
  if (!timeout->value("joined").empty())
    finding.evidence.push_back(
        fmt::format("{} of {} joined", timeout->value("joined"), timeout->value("expected")));
  finding.fixes.push_back(
      {"Check that every rank started and got this far, that the world size is right, and that "
       "MASTER_ADDR and MASTER_PORT can be reached from each node."});
  return finding;
}

}  // namespace stoker::diagnose::logs
