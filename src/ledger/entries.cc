#include "base/statistics.h"
#include "ledger/ledger.h"

namespace stoker::ledger {

Entries Ledger::entries(const Amount& amount) const {
  Entries found;
  for (const Charge& charge : charges_) {
    if (const double ms = amount(charge); ms > 0) found.push_back({&charge, ms});
  }
  return found;
}

Entries Ledger::exposed(Work work) const {
  return entries([work](const Charge& each) { return each.work == work ? each.exposed_ms : 0; });
}

Entries Ledger::exposed_in_model() const {
  return entries([](const Charge& each) { return is_model_work(each.work) ? each.exposed_ms : 0; });
}

Entries Ledger::exposed_in_model(model::ThreadState state) const {
  Entries found = entries([state](const Charge& each) {
    return is_model_work(each.work) ? each.exposed_ms_in(state) : 0;
  });
  for (LedgerEntry& entry : found) entry.state = state;
  return found;
}

Entries Ledger::device_work() const {
  Entries hidden = entries([](const Charge& each) { return each.ms - each.idle_ms(); });
  for (LedgerEntry& entry : hidden) entry.is_hidden = true;
  return hidden;
}

double total_ms(const Entries& entries) {
  double total = 0;
  for (const LedgerEntry& entry : entries) total += entry.ms;
  return total;
}

Entries operator+(Entries entries, const Entries& more) {
  entries.insert(entries.end(), more.begin(), more.end());
  return entries;
}

Entries scaled(Entries entries, double ms) {
  const double factor = ratio(std::max(ms, 0.0), total_ms(entries));
  for (LedgerEntry& entry : entries) entry.ms *= factor;
  return entries;
}

std::vector<CostlyLine> costly_lines(const Entries& entries) {
  std::map<std::pair<std::string_view, int>, CostlyLine> lines;
  for (const LedgerEntry& entry : entries) {
    const model::Frame* user = entry.charge->user;
    if (user == nullptr) continue;
    // A comprehension has a frame of its own on its statement's line.
    CostlyLine& line = lines[{user->file, user->line}];
    line.ms += entry.ms;
    if (line.user == nullptr || entry.ms > line.costliest.ms) line = {user, line.ms, entry};
  }
  std::vector<CostlyLine> sorted;
  sorted.reserve(lines.size());
  for (const auto& [place, line] : lines) sorted.push_back(line);
  std::ranges::stable_sort(sorted, std::greater(), &CostlyLine::ms);
  return sorted;
}

}  // namespace stoker::ledger
