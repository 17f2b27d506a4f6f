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
Course read_course(const model::Run& run, const model::Process& process);
// Long stretches of the model without gradients, in the steady state.
IntervalSet evaluation_without_loader(const Timeline& timeline);
// A fetch that waits for threads of its own is at work. Gives its samples with such waits turned
// into what those threads did, and adds their CPU time to the loader's fetches.
std::vector<model::Sample> count_helpers_work(Loader& loader,
                                              const std::vector<const model::Sample*>& samples,
                                              const model::Process& trainer,
                                              const Timeline& timeline);
// From the hook's notes in `loading`, the processes that fetch for the loader.
std::vector<model::LoadingStage> stages_of(const Loader& loader,
                                           std::span<const model::Process* const> loading,
                                           const Timeline& timeline);
std::optional<Loader::Reopening> reopening_in(std::span<const model::Process* const> loading,
                                              const Loader& loader, const Timeline& timeline);
std::optional<Loader::RepeatedDraws> repeated_draws_of(const Loader& loader);
bool is_swapped_out(const model::Process& process);
std::vector<Loader> read_loaders(const model::Run& run, const model::Process& process,
                                 const Timeline& timeline);

}  // namespace stoker::timeline
