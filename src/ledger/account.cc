#include "ledger/account.h"

#include "base/statistics.h"
#include "base/text.h"
#include "timeline/operators/catalogue.h"
#include "timeline/operators/peaks.h"

namespace stoker::ledger {
namespace {

using model::Account;
using model::Bucket;
using model::NumberType;
using model::OperatorGroup;
using model::OperatorKind;

double host_ms_in(const Facts& facts, Bucket phase) {
  return facts.ledger.total([&](const Charge& each) {
    return bucket_of(each.work, each.evaluating) == phase ? each.ms : 0;
  });
}

double model_ms_of(const Facts& facts) {
  if (facts.device) return facts.device_ms();
  return host_ms_in(facts, Bucket::Forward) + host_ms_in(facts, Bucket::Backward) +
         host_ms_in(facts, Bucket::Optimizer);
}

// A kernel's name, or a rate above float32's peak, shows it where the flags are not known.
void settle_tf32(const timeline::Survey& survey, const std::vector<bool>& by_kernel,
                 Account& account) {
  for (std::size_t i = 0; account.peak && i < account.groups.size(); ++i) {
    OperatorGroup& group = account.groups[i];
    if (group.type != NumberType::Float32 || !multiplies_matrices(group.kind) ||
        account.peak->tf32 == 0)
      continue;
    const bool is_allowed = group.kind == OperatorKind::Product ? survey.allows_tf32_products
                                                                : survey.allows_tf32_convolutions;
    if (is_allowed || by_kernel[i] ||
        ratio(group.flops.value_or(0), group.ms / 1000) > account.peak->float32)
      group.type = NumberType::Tf32;
  }
}

double roofline_ms(const OperatorGroup& group, const model::Peak& peak) {
  return 1000 *
         (ratio(group.flops.value_or(0), threshold::kUsualShareOfPeak * peak.flops(group.type)) +
          ratio(group.bytes.value_or(0), threshold::kUsualShareOfBandwidth * peak.bytes));
}

// The autograd graph shows the forward operators, from which the rest follows.
void estimate_times(const timeline::Survey& survey, const model::Peak& peak, Account& account) {
  for (std::size_t i = 0, count = account.groups.size(); i < count; ++i) {
    OperatorGroup backward = account.groups[i];
    backward.phase = Bucket::Backward;
    if (backward.flops) *backward.flops *= 2;
    if (backward.bytes) *backward.bytes *= threshold::kBackwardTraffic;
    account.groups.push_back(std::move(backward));
  }
  for (const timeline::OptimizerFacts& each : survey.optimizers) {
    account.groups.push_back(
        {.name = each.kind,
         .phase = Bucket::Optimizer,
         .place = each.place,
         .calls = each.goes_one_by_one ? each.tensors * threshold::kKernelsOfUpdate : 1,
         .kind = OperatorKind::Optimizer,
         .bytes = bytes_of_fused_update(each) * (each.is_fused ? 1 : threshold::kUnfusedTraffic)});
  }
  for (OperatorGroup& group : account.groups) {
    const double penalty = misaligned_size(group) ? threshold::kMisalignedSlowness : 1;
    group.ms = penalty * roofline_ms(group, peak) + group.calls * threshold::kShortestKernelMs;
    if (group.kind == OperatorKind::Convolution && group.type >= NumberType::Tf32) {
      group.layout_ms = survey.channels_first_share.value_or(0) * threshold::kLayoutTraffic *
                        ratio(1000 * group.bytes.value_or(0), peak.bytes);
      group.ms += group.layout_ms;
    }
  }
}

void scale_to(double ms, double most, const std::function<bool(const OperatorGroup&)>& wanted,
              Account& account) {
  const double factor = std::min(ratio(ms, account.total_ms(wanted)), most);
  for (OperatorGroup& group : account.groups) {
    if (!wanted(group)) continue;
    group.ms *= factor;
    group.layout_ms *= factor;
  }
}

// The machine may have run at another speed during the survey, but not at any.
void scale_to_ledger(const Facts& facts, Account& account) {
  const auto is_update = [](const OperatorGroup& each) { return each.phase == Bucket::Optimizer; };
  if (facts.device || account.basis != model::Basis::Measured) {
    const bool is_measured = account.basis == model::Basis::Measured;
    return scale_to(
        account.ms, is_measured ? threshold::kMostDrift : threshold::kMostMisestimate,
        [](const auto&) { return true; }, account);
  }
  for (const Bucket phase : {Bucket::Forward, Bucket::Backward})
    scale_to(
        host_ms_in(facts, phase), threshold::kMostDrift,
        [&](const OperatorGroup& each) { return each.phase == phase; }, account);
  // Python's share of an update goes with its operators, so it is all one group.
  OperatorGroup update{.name = "update",
                       .phase = Bucket::Optimizer,
                       .ms = host_ms_in(facts, Bucket::Optimizer),
                       .kind = OperatorKind::Optimizer};
  for (const OperatorGroup& each : account.groups) update.calls += is_update(each) ? each.calls : 0;
  if (const auto& known = facts.survey.optimizers; !known.empty()) {
    update.name = known.front().kind;
    update.place = known.front().place;
  }
  std::erase_if(account.groups, is_update);
  if (update.ms > 0) account.groups.push_back(std::move(update));
}

std::optional<model::Peak> peak_of(const Facts& facts) {
  if (facts.survey.peak || !facts.machine.gpu || facts.machine.gpu->gpu.has_mig)
    return facts.survey.peak;
  return timeline::peak_of_gpu(facts.machine.gpu->gpu.name);
}

// A graph hides what is compiled, what a reentrant checkpoint holds, and what a replay runs.
bool shows_too_little(const Account& account) {
  return std::ranges::any_of(account.groups, [](const OperatorGroup& each) {
    return each.kind == OperatorKind::Compiled || contains(each.name, "Checkpoint") ||
           each.name == "Graphed";
  });
}

Account assumed_account(const Facts& facts, NumberType type, Account account) {
  account.basis = model::Basis::Assumed;
  account.groups.clear();
  for (const auto& [kind, share] : {std::pair(OperatorKind::Product, threshold::kUsualProductShare),
                                    {OperatorKind::Elementwise, 1 - threshold::kUsualProductShare}})
    account.groups.push_back(
        {.place = facts.survey.called_at, .ms = share * account.ms, .kind = kind, .type = type});
  return account;
}

}  // namespace

double bytes_of_fused_update(const timeline::OptimizerFacts& optimizer) {
  // The parameter and each state are read and written, and the gradient is read.
  const int states = contains(optimizer.kind, "Adam")                    ? 2
                     : optimizer.kind != "SGD" || optimizer.has_momentum ? 1
                                                                         : 0;
  return optimizer.elements * sizeof(float) * (3 + 2 * states);
}

std::optional<Account> account_of(const Facts& facts) {
  const timeline::Survey& survey = facts.survey;
  if (!facts.costs_are_known()) return std::nullopt;
  Account account{survey.untimed ? model::Basis::Estimated : model::Basis::Measured,
                  survey.operators, peak_of(facts), model_ms_of(facts)};
  if (account.groups.empty()) {
    if (survey.type == NumberType::Unknown && !survey.padding) return std::nullopt;
    return assumed_account(facts, survey.type, account);
  }
  std::vector<bool> has_tf32_kernel;
  has_tf32_kernel.reserve(account.groups.size());
  for (const OperatorGroup& each : account.groups)
    has_tf32_kernel.push_back(each.type == NumberType::Tf32);
  timeline::describe_operators(account.groups);
  settle_tf32(survey, has_tf32_kernel, account);
  if (survey.untimed) {
    if (!account.peak || shows_too_little(account))
      return assumed_account(facts, NumberType::Unknown, account);
    estimate_times(survey, *account.peak, account);
  }
  if (facts.origin != Origin::Trace) scale_to_ledger(facts, account);
  return account;
}

}  // namespace stoker::ledger
