#include "diagnose/resolver.h"

#include "rules/rules.h"

namespace stoker::diagnose {
namespace {

using ledger::Entries;
using model::Finding;
using model::Impact;

class Resolver {
 public:
  explicit Resolver(double step_ms) : least_ms_(threshold::kWorthANote * step_ms) {}

  bool is_unexplained(const Entries& entries) const {
    Taken trial = taken_;
    return take(entries, trial) >= least_ms_;
  }

  // A claim that is too small for a finding leaves its time to later ones.
  void consider(rules::MaybeClaim claim) {
    if (!claim) return;
    if (claim->impact == Impact::Slowdown && !claim->is_outside_step) {
      Taken after = taken_;
      const double granted_ms = take(claim->explains, after);
      claim->cost_ms = std::min(granted_ms, claim->at_most_ms.value_or(granted_ms));
      if (claim->cost_ms < least_ms_) return;
      taken_ = std::move(after);
    }
    findings.push_back(std::move(static_cast<Finding&>(*claim)));
  }

  std::vector<Finding> findings;

 private:
  struct Part {
    double ms = 0;
    std::set<model::ThreadState> states;
  };
  using Taken = std::map<std::pair<const ledger::Charge*, bool>, Part>;

  static double take(const Entries& entries, Taken& taken) {
    double granted_ms = 0;
    for (const ledger::LedgerEntry& entry : entries) {
      Part& part = taken[{entry.charge, entry.is_hidden}];
      if (entry.state && !part.states.insert(*entry.state).second) continue;
      const double ms = std::max(std::min(entry.ms, entry.whole_ms() - part.ms), 0.0);
      part.ms += ms;
      granted_ms += ms;
    }
    return granted_ms;
  }

  double least_ms_;
  Taken taken_;
};

}  // namespace

std::vector<Finding> resolve(const ledger::Facts& facts) {
  Resolver resolver(facts.step_ms);
  const auto for_each_loader = [&](auto rule, bool needs_a_wait) {
    for (const ledger::Input& input : facts.inputs) {
      if (!needs_a_wait || (!input.is_price_of_asking() && resolver.is_unexplained(input.wait)))
        resolver.consider(rule(facts, input));
    }
  };
#define JOB_RULE(name) resolver.consider(rules::name(facts));
#define LOADER_RULE(name) for_each_loader(rules::name, false);
#define WAIT_RULE(name) for_each_loader(rules::name, true);
#define MODEL_RULE(name)
#include "rules/table.inc"
#undef JOB_RULE
#undef LOADER_RULE
#undef WAIT_RULE
#undef MODEL_RULE
  grade(resolver.findings, facts.step_ms);
  return std::move(resolver.findings);
}

void grade(std::vector<Finding>& findings, double step_ms) {
  std::erase_if(findings, [&](const Finding& each) {
    return each.cost_ms && *each.cost_ms < threshold::kWorthANote * step_ms;
  });
  bool has_hidden_cost = false;
  for (Finding& finding : findings) {
    if (finding.cost_ms && !finding.is_forecast)
      finding.impact =
          *finding.cost_ms >= threshold::kProblem * step_ms ? Impact::Slowdown : Impact::Note;
    // Any fix may also end an unmeasured cost, as when the line it removes wakes a spinning pool.
    has_hidden_cost |= finding.is_problem() && finding.may_cost_more;
  }
  for (Finding& finding : findings) {
    for (model::Fix& fix : finding.fixes) {
      const double saved_ms =
          fix.saves_at_most_ms.value_or(finding.cost_ms.value_or(model::kUnknownSaving));
      const bool is_known =
          saved_ms != model::kUnknownSaving && !finding.may_cost_more && !has_hidden_cost;
      fix.ceiling =
          is_known ? std::optional(threshold::ceiling_for(saved_ms, step_ms)) : std::nullopt;
    }
  }
  model::sort_findings(findings);
}

}  // namespace stoker::diagnose
