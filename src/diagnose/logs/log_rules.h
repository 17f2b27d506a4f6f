#pragma once

#include "model/diagnosis.h"
#include "model/log.h"

// A log shows what went wrong, and never what it cost.
namespace stoker::diagnose::logs {

using MaybeFinding = std::optional<model::Finding>;

// These end a job.
MaybeFinding gpu_out_of_memory(const model::Log& log);
MaybeFinding dead_worker(const model::Log& log);
MaybeFinding no_interface(const model::Log& log);
MaybeFinding missed_rendezvous(const model::Log& log);
MaybeFinding collective_timeout(const model::Log& log);

// These slow it.
MaybeFinding cpu_fallback(const model::Log& log);
MaybeFinding slow_transport(const model::Log& log);
MaybeFinding placed_on_cpu(const model::Log& log);
MaybeFinding retracing(const model::Log& log);
MaybeFinding surplus_workers(const model::Log& log);

// A problem that cites `message`, on the rank that printed it.
model::Finding finding_from(std::string cause, std::string title, const model::Message& message);

// The first message of any of these kinds, preferring the kinds in the order given.
const model::Message* first_of(const model::Log& log,
                               std::initializer_list<model::MessageKind> kinds);

}  // namespace stoker::diagnose::logs
