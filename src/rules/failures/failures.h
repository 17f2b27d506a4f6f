#pragma once

#include "model/evidence/flight_dump.h"
#include "model/evidence/log.h"
#include "rules/claim.h"
#include "timeline/standing.h"

namespace stoker::rules {

// What stops a job, as opposed to slowing it. These findings have no cost.

using MaybeFinding = std::optional<Finding>;

// What a job has left behind. If Stoker watched it, the log is the text of its exception.
struct Remains {
  const Log& log;
  const Run* run = nullptr;
};

// Errors that end a job.
MaybeFinding killed_for_memory(const Remains& remains);
MaybeFinding gpu_out_of_memory(const Remains& remains);
MaybeFinding dead_worker(const Remains& remains);
MaybeFinding no_interface(const Remains& remains);
// Waits that end a job, which may follow from one of those.
MaybeFinding missed_rendezvous(const Remains& remains);
MaybeFinding collective_timeout(const Remains& remains);
// Messages that tell of slowness. A log never shows what that costs.
MaybeFinding logged_cpu_fallback(const Remains& remains);
MaybeFinding slow_transport(const Remains& remains);
MaybeFinding placed_on_cpu(const Remains& remains);
MaybeFinding retracing(const Remains& remains);
MaybeFinding surplus_workers(const Remains& remains);

// The collective that never completed, and the ranks that it waits for.
std::vector<Finding> stuck_collectives(const std::vector<FlightDump>& dumps);
// A trainer that waits for a batch which its workers will not deliver.
MaybeFinding stuck_loader(const Run& run);
// A job of one trainer, in which nothing at all moves.
MaybeFinding stuck_loop(const Run& run);

struct RankStanding {
  int rank = 0;
  timeline::Standing standing;
  Nanos threshold = 0;
  bool has_ended = false;
  bool on_device = false;
  std::int64_t passes = 0;
  std::optional<std::int64_t> batches_per_epoch;
};

// Of each process of the run that is one of several ranks.
std::vector<RankStanding> standings_of_ranks(const Run& run);
// Groups the ranks by where they stand, and names the odd ones. Nothing while any is at work.
MaybeFinding stuck_ranks(const std::vector<RankStanding>& ranks);

Finding fault(Impact impact, Cause cause, std::optional<Observation<Form>> form = {});
// A fault that quotes `message`, on the rank that printed it.
Finding fault_in(const Message& message, Impact impact, Cause cause,
                 std::optional<Observation<Form>> form = {});
// The first message of any of these kinds, preferring the kinds in the order given.
const Message* first_of(const Log& log, std::initializer_list<MessageKind> kinds);
// Shows who made which call, and blames all but the largest group.
void blame_odd_calls(Finding& finding,
                     const std::map<std::pair<std::string, std::string>, std::set<int>>& callers);
void show_shared_memory(Finding& finding, const Run& run);

}  // namespace stoker::rules
