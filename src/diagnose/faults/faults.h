#pragma once

#include "model/diagnosis.h"

// What stops a job, as opposed to slowing it.
namespace stoker::diagnose {

// A trainer that waits for a batch which its workers will not deliver.
std::optional<model::Finding> stuck_loader(const model::Run& run);

// A job of one trainer, in which nothing at all moves.
std::optional<model::Finding> stuck_loop(const model::Run& run);

// Adds what the machine showed to the explanation of a job's death: who held the GPU's memory, how
// large /dev/shm was, and whether the kernel killed for lack of memory.
void add_host_evidence(const model::Run& run, std::vector<model::Finding>& findings);

}  // namespace stoker::diagnose
