#include "rules/claim.h"

namespace stoker::rules {

Claim claim_on_lines(Cause cause, const Facts& facts, Entries entries) {
  Claim claim(cause, std::move(entries));
  const std::vector<CostlyLine> lines = costly_lines(claim.explains);
  if (lines.empty()) return claim;
  claim.where = facts.program.locate(*lines.front().user);
  const Place library = attribution::library_place(facts.stack_of(*lines.front().costliest.charge));
  double library_ms = 0;
  for (const LedgerEntry& entry : claim.explains) {
    const auto is_in_it = [&](const Frame* frame) {
      return frame->file == library.library->file && frame->function == library.library->function;
    };
    if (library.library && entry.charge->user == lines.front().user &&
        std::ranges::any_of(facts.stack_of(*entry.charge), is_in_it))
      library_ms += entry.ms;
  }
  claim.show(Clue::OnThisLine, Ms{lines.front().ms},
             only_if(library_ms > threshold::kMostly * lines.front().ms, library));
  for (std::size_t i = 1; i < std::min(lines.size(), threshold::kMostNamed); ++i) {
    if (lines[i].ms >= threshold::kShareWorthNaming * claim.ms())
      claim.show(Clue::OnAnotherLine, Ms{lines[i].ms}, facts.program.locate(*lines[i].user));
  }
  return claim;
}

MaybeClaim claim_on_work(Cause cause, const Facts& facts, Work work) {
  return claim_on_charges(cause, facts, [work](const Charge& each) { return each.work == work; });
}

MaybeClaim claim_on_charges(Cause cause, const Facts& facts,
                            const std::function<bool(const Charge&)>& counts) {
  if (facts.ledger.where(counts).empty()) return std::nullopt;
  Claim claim = claim_on_lines(cause, facts, facts.ledger.entries([&](const Charge& each) {
    return counts(each) ? each.exposed_ms : 0;
  }));
  if (const double hidden_ms = total_ms(facts.ledger.where(counts)) - claim.ms();
      claim.where && hidden_ms > threshold::kShareWorthNaming * claim.ms())
    claim.show(Clue::Hidden, Ms{hidden_ms});
  return claim;
}

std::optional<Location> line_with_most(const Facts& facts, const Amount& amount) {
  const std::vector<CostlyLine> lines = costly_lines(facts.ledger.entries(amount));
  if (lines.empty() || lines.front().ms < threshold::kShareWorthNaming * facts.ledger.total(amount))
    return std::nullopt;
  return facts.program.locate(*lines.front().user);
}

bool is_at_trainer(const Claim& claim, const Facts& facts) {
  return claim.where && claim.where->frame == facts.setup.trainer_started_at;
}

void point_at_argument(Claim& claim, const Facts& facts, attribution::Spellings arguments) {
  const std::optional<Location> line = facts.program.line_that_sets(arguments);
  if (!line) return;
  claim.where = line;
  std::erase_if(claim.evidence, [](const auto& each) { return each.kind == Clue::OnThisLine; });
}

void add_own_collections(Claim& claim, const Facts& facts) {
  if (!claim.where || claim.fixes.empty() || !facts.collects_often()) return;
  const Frame& line = claim.where->frame;
  if (facts.program.names_at(line).call({"collect"})) return;
  const Entries own = facts.ledger.entries([&](const Charge& each) {
    const bool is_own =
        each.user != nullptr && each.user->line == line.line && each.user->file == line.file;
    return each.work == Work::Gc && is_own ? each.exposed_ms : 0;
  });
  const double own_ms = total_ms(own);
  if (own_ms <= 0 || own_ms >= claim.ms()) return;
  claim.explains = claim.explains + own;
  Fix& fix = claim.fixes.front();
  if (fix.saves_at_most_ms) *fix.saves_at_most_ms += own_ms;
  fix.gc_share = own_ms / total_ms(facts.ledger.exposed(Work::Gc));
  if (own_ms < threshold::kWorthANote * facts.step_ms) return;
  claim.show(Clue::OwnCollections, Ms{own_ms});
  claim.advise(Switch::FreezeHeap, kKeepsResults, own_ms);
}

void show_tally(Claim& claim, Clue clue, const Tally& tally, const Facts& facts) {
  claim.show(clue, shorten(tally.name, threshold::kLongestName), facts.per_step(tally.count),
             Ms{facts.per_step(to_ms(tally.time))});
}

}  // namespace stoker::rules
