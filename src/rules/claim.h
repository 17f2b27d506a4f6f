#pragma once

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "base/text.h"
#include "ledger/facts.h"
#include "model/result/finding.h"
#include "model/thresholds.h"

namespace stoker::rules {

using namespace ledger;
using namespace model;
using attribution::Name;
using timeline::TrainerLibrary;

// A finding, and the ledger's time that it explains. `diagnose` settles what that comes to. A rule
// that cannot measure a cost explains nothing, and sets the `impact` itself.
struct Claim : Finding {
  Entries explains;
  bool is_outside_step = false;
  std::optional<double> at_most_ms;  // If no fix could win back all of that time.

  explicit Claim(Cause cause, Entries explains = {})
      : Finding{.cause = cause, .impact = Impact::Slowdown}, explains(std::move(explains)) {}
  double ms() const { return total_ms(explains); }
};

using MaybeClaim = std::optional<Claim>;

// A claim at the costliest line of `entries`, with the other lines as evidence.
Claim claim_on_lines(Cause cause, const Facts& facts, Entries entries);
// The same for all exposed time of one kind of work, if there is such work.
MaybeClaim claim_on_work(Cause cause, const Facts& facts, Work work);
MaybeClaim claim_on_charges(Cause cause, const Facts& facts,
                            const std::function<bool(const Charge&)>& counts);
// The line that has most of `amount`, if it has a fair share of it.
std::optional<Location> line_with_most(const Facts& facts, const Amount& amount);
// Whether the claim's line only starts a trainer library's loop, which does the work.
bool is_at_trainer(const Claim& claim, const Facts& facts);
// Moves such a claim to the first of these arguments that the user's code sets.
void point_at_argument(Claim& claim, const Facts& facts, attribution::Spellings arguments);
// For a claim whose first fix does away with its line's work, and so with the objects made there.
void add_own_collections(Claim& claim, const Facts& facts);
// Shows a tally's name, and its count and time per step.
void show_tally(Claim& claim, Clue clue, const Tally& tally, const Facts& facts);

}  // namespace stoker::rules
