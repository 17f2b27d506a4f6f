#pragma once

#include <functional>

#include "forecast/what_if.h"
#include "model/evidence/flight_dump.h"
#include "model/evidence/log.h"
#include "model/evidence/run.h"
#include "model/evidence/trace.h"
#include "model/result/diagnosis.h"
#include "rules/distributed/distributed.h"

namespace stoker::diagnose {

// Each kind of evidence gives a diagnosis, or adds to one. `conclude` then sets the verdict.

using model::Diagnosis;

enum class JobState { Over, Running };

struct Options {
  JobState state = JobState::Over;
  bool wants_timeline = false;  // It is large, so it is drawn only when asked for.
  std::optional<forecast::WhatIf> what_if;
};

using RunVisitor = std::function<void(const model::Run&)>;

// The recordings of one job, of which there is at least one. Each is read when it is needed.
struct Recordings {
  std::size_t count = 0;
  std::function<void(std::size_t, const RunVisitor&)> visit;
};

Diagnosis diagnose_recordings(const Recordings& recordings, const Options& options);

// `untraced_step_ms` is the step without the profiler, if a recording shows that.
rules::Rank diagnose_trace(model::Trace trace, const Options& options = {},
                           std::optional<double> untraced_step_ms = {});
Diagnosis combine_traces(std::vector<rules::Rank> ranks);
// Adds to a recorded job what only its trace can show.
void add_trace(Diagnosis traced, Diagnosis& job);

// A log never shows that a job is healthy. With a `run`, it is the text of that run's exception.
void add_log(const model::Log& log, const model::Run* run, Diagnosis& job);
void add_dumps(const std::vector<model::FlightDump>& dumps, Diagnosis& job);

// The only place where a verdict is given.
void conclude(Diagnosis& job);

// The same in one call, for runs that are in memory.
Diagnosis diagnose(const std::vector<model::Run>& runs, const Options& options = {});

// How much steady state the run holds so far; none until a trace that was asked for is taken.
Nanos steady_time(const model::Run& run);

}  // namespace stoker::diagnose
