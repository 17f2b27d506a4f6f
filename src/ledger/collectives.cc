#include "ledger/collectives.h"

#include <numeric>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::ledger {
namespace {

using model::Span;
using model::SpanKind;

using DeviceWork = timeline::DeviceTimeline::Work;

// Per step, from its share of the time that timing events cover.
double wait_on_device_ms(const Facts& facts) {
  if (!facts.device) return 0;
  double waiting = 0;
  double all = 0;
  for (const DeviceWork& work : facts.device->work) {
    if (!facts.steady.window.contains(work.queued_in.start)) continue;
    waiting += work.waits_for_ranks ? work.elapsed : 0;
    all += work.elapsed;
  }
  return ratio(waiting, all) * facts.step_ms;
}

// NCCL returns at once, and its kernel holds the stream. That is no work, however busy it looks.
void charge_waits_on_device(Facts& facts) {
  const double wait_ms = wait_on_device_ms(facts);
  const auto hidden_ms = [](const Charge& each) {
    const bool follows_device = is_model_work(each.work) || each.work == Work::DeviceWait ||
                                each.work == Work::Transfer || each.work == Work::Communication;
    return follows_device ? each.ms - each.exposed_ms : 0;
  };
  const double held_ms = wait_ms - total_ms(facts.ledger.exposed(Work::Communication));
  if (held_ms <= 0) return;
  const double share = std::min(ratio(held_ms, facts.ledger.total(hidden_ms)), 1.0);
  facts.ledger.change_each(
      [&](Charge& charge) { charge.collective_ms = share * hidden_ms(charge); });
}

// Medians, since few steps are timed and one stall among them would outweigh the rest.
PassTimes passes_on_device(const Facts& facts) {
  if (!facts.device) return {};
  std::vector<double> forward_ms;
  std::vector<double> backward_ms;
  PassTimes pass;
  bool is_whole = false;
  bool was_backward = false;
  Nanos reached = 0;
  for (const DeviceWork& work : facts.device->work) {
    const Phase* phase = facts.phase_of(work);
    const bool goes_on = std::exchange(reached, work.queued_in.end) == work.queued_in.start;
    is_whole &= goes_on && phase != nullptr;
    if (phase == nullptr || phase->work == Work::Gc) continue;
    const bool is_backward = phase->work == Work::Backward;
    const bool is_forward = phase->is_gap() && phase->before == Work::Backward;
    if (std::exchange(was_backward, is_backward) && !is_backward) {
      if (is_whole) forward_ms.push_back(pass.forward_ms);
      if (is_whole) backward_ms.push_back(pass.backward_ms);
      pass = {};
      is_whole = goes_on;
    }
    if (!is_backward && !is_forward) std::tie(pass, is_whole) = std::pair(PassTimes{}, true);
    if (work.waits_for_ranks) continue;
    pass.forward_ms += is_forward ? to_ms(work.busy) : 0;
    pass.backward_ms += is_backward ? to_ms(work.busy) : 0;
  }
  const double passes = facts.per_step(facts.steady_spans(SpanKind::Backward).size());
  return {passes * median(forward_ms), passes * median(backward_ms)};
}

double wait_on_host_ms(const Facts& facts) {
  double nanos = 0;
  for (const Span* pass : facts.steady_spans(SpanKind::Backward))
    nanos += timeline::wait_for_ranks_in(*pass);
  return facts.per_step(to_ms(nanos));
}

std::vector<double> own_times_ms(const Facts& facts, double untimed_ms) {
  const std::vector<Nanos>& ends = facts.steps.ends;
  const int last = facts.steady.first_step + facts.steady.steps;
  const int first = std::max(facts.steady.first_step, last - threshold::kMostPassesCompared);
  std::vector<double> own_ms;
  for (int step = first; step < last; ++step) own_ms.push_back(to_ms(ends[step] - ends[step - 1]));
  for (const Span* pass : facts.steady_spans(SpanKind::Backward)) {
    const int step = facts.steps.step_at(pass->end) - first;
    if (!facts.device && step >= 0 && step < std::ssize(own_ms))
      own_ms[step] -= to_ms(timeline::wait_for_ranks_in(*pass));
  }
  for (double& ms : own_ms) ms = std::max(ms - untimed_ms, 0.0);
  return own_ms;
}

// The length on every rank of each collective that all of them saw.
std::vector<std::vector<Nanos>> shared_collectives(
    const std::vector<const CollectiveTime*>& ranks) {
  std::map<std::uint64_t, std::vector<Nanos>> lengths;
  for (const CollectiveTime* rank : ranks) {
    for (const auto& [key, length] : rank->each) lengths[key].push_back(length);
  }
  std::vector<std::vector<Nanos>> shared;
  for (const auto& [key, length] : ranks.front()->each) {
    if (ranks.size() > 1 && lengths[key].size() == ranks.size())
      shared.push_back(std::move(lengths[key]));
  }
  return shared;
}

}  // namespace

void charge_collectives(Facts& facts) {
  if (facts.setup.world_size == 1) return;
  facts.ledger.relabel(
      [&](const Charge& each) {
        return is_model_work(each.work) && attribution::is_in_collective(facts.stack_of(each));
      },
      Work::Communication);
  // Samples in the engine itself, and in none of the user's hooks, are where the wait fell.
  const auto in_engine = [&](const Charge& charge) {
    const model::Stack stack = facts.stack_of(charge);
    return charge.work == Work::Backward &&
           (stack.empty() || !model::is_user_file(stack.back()->file));
  };
  facts.ledger.reassign(
      in_engine, Work::Communication,
      std::min(ratio(wait_on_host_ms(facts), total_ms(facts.ledger.where(in_engine))), 1.0));
  charge_waits_on_device(facts);
}

CollectiveTime time_collectives(const Facts& facts) {
  CollectiveTime time{facts.setup.world_size, facts.steady.steps, facts.origin == Origin::Trace};
  if (time.world_size == 1 && !time.is_exact) return time;
  const Entries calls = facts.ledger.exposed(Work::Communication);
  time.total_ms = total_ms(calls) + facts.ledger.total(&Charge::collective_ms);
  time.passes = passes_on_device(facts);
  time.is_pipeline = facts.setup.parallel.is_pipeline;
  time.each = facts.collectives;
  time.timed_ms = time.is_exact ? time.total_ms : time.each.empty() ? 0 : wait_on_host_ms(facts);
  if (!time.is_exact) time.own_ms = own_times_ms(facts, time.total_ms - time.timed_ms);
  for (const Span* pass : facts.steady_spans(SpanKind::Backward))
    time.reductions_per_step += facts.per_step(pass->has(model::kSynchronised));
  if (const std::vector<CostlyLine> lines = costly_lines(calls); !lines.empty()) {
    time.where = facts.program.locate(*lines.front().user);
    time.sends_objects = facts.program.names_at(*lines.front().user)
                             .call({"all_gather_object", "gather_object", "broadcast_object_list",
                                    "scatter_object_list", "send_object_list", "recv_object_list"});
  }
  return time;
}

// A collective ends everywhere at about the same time, so the rank on which it was shortest came
// last, and the others waited for the difference. This needs no common clock.
RankWaits compare_ranks(const std::vector<const CollectiveTime*>& ranks) {
  const std::size_t count = ranks.size();
  const std::vector<std::vector<Nanos>> shared = shared_collectives(ranks);
  RankWaits waits{std::max<int>(shared.size(), 1) - 1, std::vector<int>(count),
                  std::vector<double>(count)};
  std::vector<double> in_all(count);
  std::vector<double> waited(count);
  std::vector<double> waited_first(count);
  for (const std::vector<Nanos>& lengths : shared) {
    const auto last = std::ranges::min_element(lengths);
    const bool is_first = &lengths == &shared.front();
    for (std::size_t i = 0; i < count; ++i) {
      in_all[i] += lengths[i];
      (is_first ? waited_first : waited)[i] += lengths[i] - *last;
    }
    if (is_first) continue;
    ++waits.times_last[last - lengths.begin()];
    waits.blame_ms[last - lengths.begin()] += median(lengths) - *last;
  }

  // Of the time that was not compared in this way, the least that any rank spends is the transfer.
  std::vector<double> ms_per_nano;
  std::vector<double> rest_ms;
  for (std::size_t i = 0; i < count; ++i) {
    const double compared_ms = waits.meetings > 0 ? ranks[i]->timed_ms : 0;
    ms_per_nano.push_back(ratio(compared_ms, in_all[i]));
    rest_ms.push_back(ranks[i]->is_exact ? 0 : std::max(ranks[i]->total_ms - compared_ms, 0.0));
  }
  const double least_ms = std::ranges::min(rest_ms);
  std::vector<std::pair<double, std::size_t>> waiting;
  for (std::size_t i = 0; i < count; ++i) {
    // Over several steps, the first one's wait is taken to be like the others'.
    const double nanos =
        waited[i] + std::min(ratio(waited[i], ranks[i]->steps - 1), waited_first[i]);
    waiting.emplace_back(nanos * ms_per_nano[i] + rest_ms[i] - least_ms, i);
  }
  std::tie(waits.waiting_ms, waits.typical) = median(waiting);
  const std::size_t typical = waits.typical;
  waits.transfer_ms = ranks[typical]->total_ms -
                      (waited[typical] + waited_first[typical]) * ms_per_nano[typical] -
                      (rest_ms[typical] - least_ms);
  waits.first_wait_ms = to_ms(median(waited_first));

  const double usual_rest_ms = median(rest_ms) - least_ms;
  for (double& ms : waits.blame_ms) ms *= ms_per_nano[typical];
  if (std::reduce(waits.blame_ms.begin(), waits.blame_ms.end()) < usual_rest_ms) waits.meetings = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (rest_ms[i] - least_ms < threshold::kShareOfBlame * usual_rest_ms)
      waits.blame_ms[i] += usual_rest_ms - (rest_ms[i] - least_ms);
  }
  return waits;
}

}  // namespace stoker::ledger
