#include "forecast/loader_alone.h"
#include "rules/host/cpu_shortage.h"

namespace stoker::rules {
namespace {

Edit more_cores(Advice advice, const timeline::Machine& machine) {
  const double cores =
      threshold::kMoreCores * std::max<double>(*machine.host.cores, machine.trainers);
  return {{advice, std::lround(cores)}, ChangeHost{cores}};
}

// The main loader's workers, on the whole host.
int workers_on_host(const Facts& facts) {
  return facts.loaders.empty() ? 0 : facts.loaders.front().summary.workers * facts.machine.trainers;
}

Claim claim_on_crowd(Cause cause, const Facts& facts) {
  Claim claim(cause);
  claim.where = facts.loaders.front().set_at;
  claim.show(Clue::Crowd, workers_on_host(facts), facts.machine.trainers, facts.machine.host.cores);
  return claim;
}

}  // namespace

MaybeClaim crowded_ranks(const Facts& facts) {
  const timeline::Machine& machine = facts.machine;
  if (!machine.host.cores || machine.trainers <= *machine.host.cores) return std::nullopt;
  Claim claim(Cause::CpuContention);
  claim.take_form(Form::CrowdedRanks);
  claim.show(Clue::RanksShareCores, machine.trainers, machine.host.cores);
  claim.advise(more_cores(Advice::CoresForRanks, machine));
  claim.advise(Switch::PinRanks, kChangesResults, kUnknownSaving);
  return with_shortage(std::move(claim), facts, cpu_shortage(facts));
}

// Fewer workers would do, and they would win back most of the time.
MaybeClaim crowding_workers(const Facts& facts) {
  const std::optional<double> cores = facts.machine.host.cores;
  if (!cores || workers_on_host(facts) <= threshold::kTooManyWorkersPerCore * *cores)
    return std::nullopt;
  const Input& input = facts.inputs.front();
  if (input.loader.fetches.empty()) return std::nullopt;
  const int fitting = std::max(static_cast<int>(*cores / facts.machine.trainers) - 1, 1);
  const CpuShortage shortage = cpu_shortage(facts);
  Claim claim = claim_on_crowd(Cause::TooManyWorkers, facts);
  claim.at_most_ms = forecast::saving_with_workers_ms(facts, input, fitting);
  if (*claim.at_most_ms <= threshold::kMostly * total_ms(shortage.model + shortage.loading))
    return std::nullopt;
  claim.advise(SetWorkers{input.loader.name, fitting, input.loader.summary.workers},
               kChangesResults);
  return with_shortage(std::move(claim), facts, shortage);
}

// The workers are late, and have no more cores to go to.
MaybeClaim cpu_contention(const Facts& facts) {
  const std::optional<double> cores = facts.machine.host.cores;
  CpuShortage shortage = cpu_shortage(facts);
  if (!cores || workers_on_host(facts) <= *cores || shortage.late == nullptr) return std::nullopt;
  // A trainer's waits among workers that keep up are the price of loading at all.
  if (shortage.late->wait_ms < threshold::kProblem * facts.step_ms) shortage.model.clear();
  Claim claim = claim_on_crowd(Cause::CpuContention, facts);
  claim.advise(more_cores(Advice::MoreCores, facts.machine));
  if (facts.machine.trainers > 1) claim.advise(Switch::PinRanks, kChangesResults, kUnknownSaving);
  const std::size_t general_fixes = claim.fixes.size();
  claim = *with_shortage(std::move(claim), facts, shortage);
  // If one line takes most of the CPUs, it is the cause, and its fix comes first.
  if (claim.fixes.size() > general_fixes)
    claim.where = facts.program.locate(*shortage.late->loader.profile.costliest_line()->user);
  std::rotate(claim.fixes.begin(), claim.fixes.begin() + general_fixes, claim.fixes.end());
  offer_packing(claim, facts, *shortage.late);
  return claim;
}

}  // namespace stoker::rules
