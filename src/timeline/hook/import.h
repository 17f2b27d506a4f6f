#pragma once

#include "timeline/timeline.h"

namespace stoker::timeline {

// The processes that train, with only their steps and steady state. A script may run several in
// turn, such as one that prepares the data: the one that learns for longest is chosen, with those
// that ran beside it.
struct Trainer {
  const model::Process* process;
  Steps steps;
  SteadyState steady;
};

std::vector<Trainer> find_trainers(const model::Run& run);

// The trainer's steady state must hold some steps.
Timeline import_run(const model::Run& run, const attribution::Program& program,
                    const Trainer& trainer, int trainers_on_host);

// Of one loader, or of all.
std::vector<const model::Process*> workers_of(const model::Run& run, const model::Process& process,
                                              std::optional<int> loader = {});
int world_size_of(const model::Process& process);
std::optional<int> rank_of(const model::Process& process);

// The parts of the import.
Setup read_setup(const model::Run& run, const model::Process& process);
Machine read_machine(const model::Run& run, const model::Process& process, Interval window);
bool is_swapped_out(const model::Process& process);
std::vector<Loader> read_loaders(const model::Run& run, const model::Process& process,
                                 const Timeline& timeline);

}  // namespace stoker::timeline
