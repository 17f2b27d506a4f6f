#include <numeric>

#include "rules/distributed/distributed.h"

namespace stoker::rules {
namespace {

// The finding that `late` spends most on beyond what `waiting` does, and by how much.
std::pair<const Finding*, double> own_cause(const Diagnosis& late, const Diagnosis& waiting) {
  std::pair<const Finding*, double> worst;
  for (const Finding& own : late.findings) {
    double excess = own.cost_ms.value_or(0);
    for (const Finding& other : waiting.findings)
      excess -= other.cause == own.cause ? other.cost_ms.value_or(0) : 0;
    if (excess > worst.second) worst = {&own, excess};
  }
  return worst;
}

// The same for a line of the trainer's or of its workers', if that is over `least_ms`.
std::pair<const LineCost*, double> slowest_line(const Diagnosis& late, const Diagnosis& waiting,
                                                bool in_workers, double least_ms) {
  std::pair<const LineCost*, double> slowest = {nullptr, least_ms};
  for (const LineCost& line : late.charts.lines) {
    if (line.bucket.has_value() == in_workers || line.bucket == Bucket::Communication) continue;
    double excess = line.ms;
    for (const LineCost& other : waiting.charts.lines)
      excess -= other.bucket.has_value() != in_workers && other.where.frame == line.where.frame
                    ? other.ms
                    : 0;
    if (excess > slowest.second) slowest = {&line, excess};
  }
  return slowest;
}

// A wait that was not seen lengthens one part of the step. A slow device lengthens every part.
double excess_on_device(const Rank& rank, const Rank& other) {
  const PassTimes& own = rank.collectives.passes;
  const PassTimes& usual = other.collectives.passes;
  const bool is_slower = usual.forward_ms > 0 && usual.backward_ms > 0 &&
                         own.forward_ms > threshold::kSlowerDevice * usual.forward_ms &&
                         own.backward_ms > threshold::kSlowerDevice * usual.backward_ms;
  return is_slower ? own.ms() - usual.ms() : 0;
}

void explain_lateness(const Rank& late_rank, const Rank& waiting_rank, Finding& finding) {
  const Diagnosis& late = late_rank.diagnosis;
  const Diagnosis& waiting = waiting_rank.diagnosis;
  const double least_ms = threshold::kMostly * finding.cost_ms.value_or(0);
  if (const auto [own, excess_ms] = own_cause(late, waiting);
      own != nullptr && excess_ms > least_ms) {
    finding.where = own->where;
    // The other ranks have as many workers, so it is this rank's items that differ.
    for (const bool in_workers : {false, true}) {
      const LineCost* line =
          slowest_line(late, waiting, in_workers, threshold::kMostly * excess_ms).first;
      if (own->cause == Cause::TooFewWorkers && line != nullptr) finding.where = line->where;
    }
    finding.show(Clue::OwnCause, late.rank, own->cause, Ms{excess_ms}, waiting.rank);
    if (!own->evidence.empty()) finding.evidence.push_back(own->evidence.front());
    finding.fixes = own->fixes;
    for (Fix& fix : finding.fixes) fix.saves_at_most_ms.reset();
  } else if (excess_on_device(late_rank, waiting_rank) > least_ms) {
    const bool is_stage = late_rank.collectives.is_pipeline;
    finding.take_form(Form::SlowDevice, late.rank);
    finding.show(Clue::ComputesLonger, late.rank, Ms{late_rank.collectives.passes.ms()},
                 waiting.rank, Ms{waiting_rank.collectives.passes.ms()});
    finding.advise(Edit({is_stage ? Advice::BalanceStages : Advice::CheckSlowGpu, late.rank},
                        CutWaitForRanks{}));
  } else if (const auto [line, line_ms] = slowest_line(late, waiting, false, least_ms);
             line != nullptr) {
    // A delay in the model's own code is no finding on one rank.
    finding.where = line->where;
    finding.show(Clue::SlowOnOneRank, late.rank, Ms{line_ms}, waiting.rank, line->bucket);
    finding.advise(Edit(Advice::EvenOutLine, CutWaitForRanks{}));
  } else {
    const bool is_stage = late_rank.collectives.is_pipeline;
    finding.advise(Edit({is_stage ? Advice::BalanceStages : Advice::CompareRank, late.rank}));
  }
}

// Where collectives return at once, the others' wait cannot be seen on the host. But ranks move in
// step, so what one alone loses, on the host or on its device, all of them lose.
RankWaits waits_by_own_causes(Job job) {
  const auto loss_of = [](const Rank& rank) { return own_cause(rank.diagnosis, {}).second; };
  const auto least = std::ranges::min_element(job, {}, loss_of);
  const double problem_ms = threshold::kProblem * least->step_ms();
  RankWaits waits{.times_last = std::vector<int>(job.size()),
                  .typical = static_cast<std::size_t>(least - job.begin())};
  for (const Rank& rank : job) {
    const double excess_ms = own_cause(rank.diagnosis, least->diagnosis).second;
    const bool is_late = std::abs(rank.step_ms() - least->step_ms()) < problem_ms &&
                         excess_ms >= std::max(problem_ms, threshold::kMostly * loss_of(rank));
    waits.waiting_ms =
        std::max(waits.waiting_ms, waits.blame_ms.emplace_back(is_late ? excess_ms : 0));
  }
  return waits;
}

RankWaits waits_by_compute(Job job) {
  std::vector<std::pair<double, std::size_t>> times;
  for (std::size_t i = 0; i < job.size(); ++i)
    times.emplace_back(job[i].collectives.passes.ms(), i);
  std::ranges::sort(times);
  RankWaits waits{.times_last = std::vector<int>(job.size()),
                  .typical = times[(times.size() - 1) / 2].second};
  const Rank& usual = job[waits.typical];
  for (const Rank& rank : job) {
    const bool is_in_step =
        std::abs(rank.step_ms() - usual.step_ms()) < threshold::kProblem * usual.step_ms();
    waits.waiting_ms =
        std::max(waits.waiting_ms,
                 waits.blame_ms.emplace_back(is_in_step ? excess_on_device(rank, usual) : 0));
  }
  return waits;
}

}  // namespace

RankWaits waits_among(Job job) {
  std::vector<const CollectiveTime*> times;
  for (const Rank& rank : job) times.push_back(&rank.collectives);
  RankWaits seen = compare_ranks(times);
  RankWaits inferred =
      std::ranges::max(waits_by_own_causes(job), waits_by_compute(job), {}, &RankWaits::waiting_ms);
  inferred.transfer_ms = seen.transfer_ms;
  return !times.front()->is_exact && seen.waiting_ms < threshold::kMostly * inferred.waiting_ms
             ? inferred
             : seen;
}

std::optional<Finding> straggler(Job job, const RankWaits& waits) {
  if (waits.waiting_ms <= 0) return std::nullopt;
  const std::vector<double>& blame = waits.blame_ms;
  const double all_ms = std::reduce(blame.begin(), blame.end());
  const std::size_t worst = std::ranges::max_element(blame) - blame.begin();
  const bool is_one_rank = blame[worst] > threshold::kAlwaysTheSameRank * all_ms;
  Finding finding{.cause = Cause::Straggler, .cost_ms = waits.waiting_ms};
  for (std::size_t i = 0; i < job.size(); ++i) {
    if (i != worst && (is_one_rank || blame[i] < std::min(threshold::kShareOfBlame * all_ms,
                                                          threshold::kMostly * blame[worst])))
      continue;
    finding.ranks.push_back(job[i].diagnosis.rank);
    if (waits.meetings > 0 && finding.evidence.size() < threshold::kMostNamed)
      finding.show(Clue::CameLast, job[i].diagnosis.rank, waits.times_last[i], waits.meetings,
                   Share{ratio(blame[i], all_ms)});
  }
  const Diagnosis& late = job[worst].diagnosis;
  if (is_one_rank || waits.meetings == 0) {
    if (!is_one_rank) finding.take_form(Form::Stragglers);
    explain_lateness(job[worst], job[waits.typical], finding);
  } else {
    finding.take_form(Form::WaitInTurn);
    finding.show(Clue::NotAlwaysTheSame);
    if (!late.findings.empty() && late.findings.front().is_problem())
      finding.where = late.findings.front().where;
    finding.advise(Edit(Advice::EvenOutSteps, CutWaitForRanks{}), kChangesResults);
  }
  // Noise alone keeps live ranks waiting a little, so a wait with no cause to show must be larger.
  const bool has_cause = finding.where || excess_on_device(job[worst], job[waits.typical]) > 0;
  const double least = has_cause && finding.ranks.size() == 1 ? threshold::kProblem
                                                              : threshold::kUnexplainedStraggling;
  if (!job.front().collectives.is_exact && waits.waiting_ms < least * job[waits.typical].step_ms())
    return std::nullopt;
  return finding;
}

}  // namespace stoker::rules
