#include "ledger/collectives.h"

#include <numeric>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::ledger {
namespace {

using model::Span;
using model::SpanKind;

// NCCL returns at once, and holds the device's stream from the last gradient to the pass's end.
std::optional<double> wait_on_device_ms(const Facts& facts) {
  const Span* arrival = nullptr;
  std::vector<double> waits_ms;
  for (const Span& mark : facts.spans) {
    if (mark.kind != SpanKind::DeviceMark || !facts.steady.window.contains(mark.start)) continue;
    if (arrival != nullptr && arrival->subject == mark.subject)
      waits_ms.push_back(to_ms(std::max<Nanos>(mark.inner - arrival->inner, 0)));
    arrival = mark.has(model::kArrival) ? &mark : nullptr;
  }
  if (waits_ms.empty()) return std::nullopt;
  return scatter_of(waits_ms).mean * facts.per_step(facts.steady_spans(SpanKind::Backward).size());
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
}

CollectiveTime time_collectives(const Facts& facts) {
  CollectiveTime time{facts.setup.world_size, facts.steady.steps, facts.origin == Origin::Trace};
  if (time.world_size == 1 && !time.is_exact) return time;
  const Entries calls = facts.ledger.exposed(Work::Communication);
  time.total_ms = wait_on_device_ms(facts).value_or(total_ms(calls) +
                                                    facts.ledger.total(&Charge::collective_ms));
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
