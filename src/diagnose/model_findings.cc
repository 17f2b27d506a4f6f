#include "diagnose/model_findings.h"

#include "forecast/effects.h"
#include "forecast/forecaster.h"
#include "forecast/forecasts.h"
#include "rules/model/model_rules.h"

namespace stoker::diagnose {
namespace {

using namespace model;
using ledger::Facts;

const ChangeModel& change_of(const Finding& finding) {
  return std::get<ChangeModel>(std::get<Edit>(finding.fixes.front().action).effect);
}

std::vector<Finding> offered_changes(const Facts& facts) {
  std::vector<Finding> offers;
  const auto consider = [&](rules::MaybeClaim claim) {
    if (claim && forecast::saved_in_model_ms(facts, {change_of(*claim)}) >=
                     threshold::kWorthANote * facts.step_ms)
      offers.push_back(std::move(static_cast<Finding&>(*claim)));
  };
#define JOB_RULE(name)
#define LOADER_RULE(name)
#define WAIT_RULE(name)
#define MODEL_RULE(name) consider(rules::name(facts));
#include "rules/table.inc"
#undef JOB_RULE
#undef LOADER_RULE
#undef WAIT_RULE
#undef MODEL_RULE
  return offers;
}

// These help almost any model somewhat, and so yield to a particular waste that gains nearly as
// much.
bool is_general(Cause cause) {
  return cause == Cause::FullPrecision || cause == Cause::UnfusedKernels ||
         cause == Cause::MemoryLayout || cause == Cause::AllocatorChurn ||
         cause == Cause::SlowOptimizer;
}

// The step, once the job's problems so far are fixed and one more change is made.
class Steps {
 public:
  Steps(const Facts& facts, const std::vector<Finding>& findings) : facts_(facts) {
    if (!forecast::obstacle_to_replay(facts))
      forecaster_.emplace(facts, std::vector<const Facts*>{});
    if (forecaster_ && forecaster_->obstacle()) forecaster_.reset();
    for (const Finding& finding : findings) {
      unclaimed_ms -= finding.cost_ms.value_or(0);
      if (!finding.is_problem() || finding.fixes.empty() || !forecaster_) continue;
      if (const auto change = change_for(finding.fixes.front(), forecaster_->replay()))
        fixed.add(*change);
    }
  }

  double ms_with(const std::vector<ChangeModel>& more) const {
    forecast::Change change = fixed;
    change.add({.model = more});
    return forecaster_ ? facts_.step_ms / forecaster_->expected_speedup(change)
                       : facts_.step_ms - forecast::saved_in_model_ms(facts_, change.model);
  }

 private:
  const Facts& facts_;
  std::optional<forecast::Forecaster> forecaster_;

 public:
  forecast::Change fixed;
  double unclaimed_ms = facts_.step_ms;
};

std::vector<OperatorRow> rows_of(const Facts& facts, const Account& account) {
  std::map<std::tuple<std::string, Bucket, std::string, std::optional<Frame>, NumberType>,
           OperatorRow>
      merged;
  for (const OperatorGroup& group : account.groups) {
    const bool is_plumbing =
        group.kind == OperatorKind::Other && group.ms < threshold::kRoundsToNothing * account.ms;
    OperatorRow fresh{is_plumbing ? "others" : group.name, group.kind, group.phase};
    if (!is_plumbing) {
      fresh.type = group.type;
      fresh.module = group.module;
      fresh.where = facts.program.locate(group.place);
    }
    OperatorRow& row = merged
                           .try_emplace({fresh.name, fresh.phase, fresh.module,
                                         is_plumbing ? std::nullopt : group.place, fresh.type},
                                        fresh)
                           .first->second;
    row.calls += group.calls;
    row.ms += group.ms;
    if (group.flops) row.flops = row.flops.value_or(0) + *group.flops;
    if (group.bytes && !is_plumbing) row.bytes = row.bytes.value_or(0) + *group.bytes;
  }
  std::vector<OperatorRow> rows;
  rows.reserve(merged.size());
  for (auto& [key, row] : merged) rows.push_back(std::move(row));
  std::ranges::stable_sort(rows, std::greater(), &OperatorRow::ms);
  return rows;
}

OperatorSummary summary_of(const Facts& facts, const Account& account) {
  OperatorSummary summary{account.basis == Basis::Estimated, rows_of(facts, account), account.peak};
  // A short measurement may fall below what the job's own large products reach.
  for (const OperatorRow& row : summary.rows) {
    if (facts.device || !summary.peak || row.ms <= threshold::kRoundsToNothing * account.ms)
      continue;
    double& rate = is_half(row.type)                 ? summary.peak->bfloat16
                   : row.type == NumberType::Float64 ? summary.peak->float64
                                                     : summary.peak->float32;
    rate = std::max(rate, 1000 * row.flops.value_or(0) / row.ms);
  }
  for (const OperatorRow& row : summary.rows) {
    if (!row.flops) continue;
    summary.flops_per_step = summary.flops_per_step.value_or(0) + *row.flops;
    if (summary.peak && summary.peak->flops(row.type) > 0)
      summary.peak_share = summary.peak_share.value_or(0) +
                           1000 * *row.flops / summary.peak->flops(row.type) / facts.step_ms;
  }
  return summary;
}

// Real tokens, without their padding. Rows of category numbers are too short to be taken for text.
void add_rates(const Facts& facts, StepSummary& steps) {
  const timeline::Survey& survey = facts.survey;
  const double batches = survey.batches > 0 ? survey.batches : steps.batches_per_step.value_or(1);
  const double batches_per_s = 1000 * batches / steps.mean_ms;
  if (!steps.samples_per_s && survey.batch_size && survey.batches > 0)
    steps.samples_per_s = *survey.batch_size * batches_per_s;
  const std::optional<timeline::Padding>& padding = survey.padding;
  if (padding && padding->is_tokens) {
    const bool is_long = padding->length >= threshold::kShortestText;
    if (padding->real_share() < 1 || (is_long && (survey.tokens || survey.is_compiled)))
      steps.tokens_per_s = steps.samples_per_s
                               ? *steps.samples_per_s * padding->real / padding->rows
                               : padding->real * batches_per_s;
  } else if (survey.tokens && !padding &&
             *survey.tokens >= threshold::kShortestText * survey.batch_size.value_or(1)) {
    steps.tokens_per_s = *survey.tokens * batches_per_s;
  }
}

}  // namespace

void add_model_findings(const Facts& facts, std::vector<Finding>& findings) {
  std::vector<Finding> offers = offered_changes(facts);
  if (offers.empty()) return;
  Steps steps(facts, findings);
  while (!offers.empty()) {
    const double before_ms = steps.ms_with({});
    const auto best = std::ranges::max_element(offers, {}, [&](const Finding& each) {
      const double gain = std::log(before_ms / steps.ms_with({change_of(each)}));
      return gain * (is_general(each.cause) ? threshold::kWeightOfGeneralFix : 1);
    });
    Finding finding = std::move(*best);
    offers.erase(best);
    const double cost_ms =
        std::min(before_ms - steps.ms_with({change_of(finding)}), steps.unclaimed_ms);
    if (cost_ms < threshold::kWorthANote * facts.step_ms) continue;
    // A model that is a small part of the job may be much improved, and still not matter.
    const double alone_ms = forecast::saved_in_model_ms(facts, {change_of(finding)});
    const bool is_problem = before_ms >= threshold::kModelProblem * (before_ms - cost_ms) &&
                            std::max(cost_ms, alone_ms) >= threshold::kProblem * facts.step_ms;
    finding.cost_ms = cost_ms;
    finding.is_forecast = true;
    finding.impact = is_problem ? Impact::Slowdown : Impact::Note;
    for (Fix& fix : finding.fixes) {
      const auto& change = std::get<ChangeModel>(std::get<Edit>(fix.action).effect);
      fix.saves_at_most_ms = std::max(forecast::saved_in_model_ms(facts, {change}), 0.0);
      fix.ceiling = threshold::ceiling_for(*fix.saves_at_most_ms, facts.step_ms);
    }
    if (before_ms * threshold::kModelProblem < facts.step_ms)
      finding.show(Clue::AfterTheOthers, before_ms / (before_ms - cost_ms));
    steps.fixed.add({.model = {change_of(finding)}});
    steps.unclaimed_ms -= cost_ms;
    findings.push_back(std::move(finding));
  }
  sort_findings(findings);
}

void summarise_model(const Facts& facts, Diagnosis& rank) {
  const timeline::Survey& survey = facts.survey;
  const std::optional<Account>& account = facts.account;
  const bool has_rows = account && account->basis != Basis::Assumed;
  if (rank.steps) add_rates(facts, *rank.steps);
  if (has_rows) rank.operators = summary_of(facts, *account);
  rank.losses = survey.losses;
  rank.trainer = rules::style_of(facts);
  auto& missing = rank.not_measured;
  if (!facts.setup.is_pytorch()) {
    missing.emplace_back(Gap::OperatorsOfFramework);
  } else if (!survey.why_skipped.empty()) {
    missing.emplace_back(Gap::SurveySkipped, survey.why_skipped);
  } else if (survey.untimed) {
    missing.emplace_back(Gap::OperatorTimes, has_rows, *survey.untimed);
  }
  if (!survey.saw_batches && (account || !facts.setup.is_pytorch()))
    missing.emplace_back(Gap::Padding);
  if (account && !account->peak && facts.device)
    missing.emplace_back(Gap::Peak, facts.machine.gpu ? facts.machine.gpu->gpu.name : survey.gpu);
}

std::vector<Checked> what_is_fine_in_model(const Facts& facts,
                                           const std::vector<Finding>& findings) {
  const auto lacks = [&](std::initializer_list<Cause> causes) {
    return std::ranges::none_of(
        findings, [&](const Finding& each) { return std::ranges::count(causes, each.cause) > 0; });
  };
  std::vector<Checked> fine;
  const std::optional<Account>& account = facts.account;
  if (!account) return fine;
  if (facts.survey.padding && lacks({Cause::PaddingWaste})) fine.push_back(Checked::Padding);
  const bool knows_types = std::ranges::any_of(
      account->groups, [](const OperatorGroup& each) { return each.type != NumberType::Unknown; });
  if (account->peak && knows_types && lacks({Cause::FullPrecision}))
    fine.push_back(Checked::Precision);
  const bool knows_shapes = std::ranges::any_of(
      account->groups, [](const OperatorGroup& each) { return each.bytes.has_value(); });
  if (knows_shapes && lacks({Cause::MemoryLayout, Cause::UnfusedAttention, Cause::UnfusedKernels,
                             Cause::MisalignedShape, Cause::Recomputation, Cause::Autotuning}))
    fine.push_back(Checked::Kernels);
  if (knows_shapes && !facts.survey.optimizers.empty() &&
      lacks({Cause::SlowOptimizer, Cause::DenseEmbedding}))
    fine.push_back(Checked::Optimizer);
  if (facts.survey.allocations && lacks({Cause::AllocatorChurn}))
    fine.push_back(Checked::Allocation);
  return fine;
}

}  // namespace stoker::diagnose
