#include "base/pattern.h"
#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

bool spans_nodes(const Log& log) {
  std::set<std::string> hosts;
  for (const Message& message : log.messages) {
    if (!message.host.empty()) hosts.insert(message.host);
    if (parse_integer(message.value("nodes")) > 1) return true;
  }
  return hosts.size() > 1;
}

}  // namespace

MaybeFinding slow_transport(const Remains& remains) {
  static const Pattern virtual_interface(
      R"((?:^|\])(docker\d*|br-\w+|veth\w*|virbr\d*|cni\d*|flannel[\w.]*|tun\d*|tailscale\d*|wl\w+):)");
  const Log& log = remains.log;
  const Message* cited = first_of(log, {MessageKind::SocketChannel});
  for (const Message* network : log.of(MessageKind::Network)) {
    // Within one node NCCL names a network too, and sends nothing over it.
    if (cited == nullptr && network->value("network") == "Socket" && spans_nodes(log))
      cited = network;
  }
  if (cited == nullptr) return std::nullopt;
  Finding finding = fault_in(*cited, Impact::Suspicion, Cause::SlowTransport);
  finding.ranks.clear();
  if (const Message* used = first_of(log, {MessageKind::SocketInterface})) {
    finding.show(Clue::Interfaces, shorten(used->value("interfaces"), threshold::kLongestQuote));
    if (virtual_interface.found_in(used->value("interfaces")))
      finding.advise(Advice::NameInterface);
  }
  if (first_of(log, {MessageKind::InfinibandDisabled}) != nullptr) {
    finding.show(Clue::InfinibandDisabled);
    finding.advise(Advice::EnableInfiniband);
    return finding;
  }
  if (const Message* missing = first_of(log, {MessageKind::InfinibandMissing}))
    finding.show(Clue::NcclSaid, missing->text);
  finding.advise(Advice::ProvideVerbs);
  return finding;
}

MaybeFinding no_interface(const Remains& remains) {
  const Message* error = first_of(remains.log, {MessageKind::NoInterface});
  if (error == nullptr) return std::nullopt;
  Finding finding = fault_in(*error, Impact::Fatal, Cause::SlowTransport, Form::NoInterface);
  if (const Message* setting = first_of(remains.log, {MessageKind::InterfaceSetting}))
    finding.show(Clue::InterfaceMatchesNone, trim(setting->value("value")));
  finding.advise(Advice::ChooseRealInterface);
  return finding;
}

MaybeFinding missed_rendezvous(const Remains& remains) {
  const Message* timeout = first_of(remains.log, {MessageKind::RendezvousTimeout});
  if (timeout == nullptr) return std::nullopt;
  Finding finding = fault_in(*timeout, Impact::Fatal, Cause::RankStalled, Form::MissedRendezvous);
  finding.ranks.clear();  // The one that complains is the one that came.
  if (!timeout->value("joined").empty())
    finding.show(Clue::Joined, timeout->value("joined"), timeout->value("expected"));
  finding.advise(Advice::CheckRendezvous);
  return finding;
}

}  // namespace stoker::rules
