#include "rules/host/cpu_shortage.h"

namespace stoker::rules {

MaybeClaim busy_host(const Facts& facts) {
  if (!facts.machine.has_neighbours()) return std::nullopt;
  Claim claim(Cause::BusyHost);
  claim.show(Clue::OthersUse, Cores{*facts.machine.host.other_cores}, facts.machine.host.cores);
  Values named;
  for (const auto& [pid, name, cores] : facts.machine.neighbours) {
    if (named.size() < threshold::kMostNamed) named.emplace_back(Values{pid, name, Cores{cores}});
  }
  claim.show(named.empty() ? Clue::UnseenNeighbours : Clue::Neighbours, named);
  claim.advise(Edit(Advice::StopOtherWork, ChangeHost{.without_neighbours = true}));
  return with_shortage(std::move(claim), facts, cpu_shortage(facts));
}

}  // namespace stoker::rules
