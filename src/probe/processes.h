#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "probe/procfs.h"

// The machine's processes, beyond one job's.
namespace stoker::probe {

std::map<int, Stat> all_processes(const std::string& root);
std::vector<std::string> command_of(const std::string& root, int pid);

// The script or module that a command has Python, or a launcher such as torchrun, run. Else empty.
std::string script_of(const std::vector<std::string>& command);

// torchrun, accelerate, mpirun and the like.
bool is_launcher(const std::vector<std::string>& command);
bool is_from_multiprocessing(const std::vector<std::string>& command);

// "python train.py, alice": the program, its script and its user, and no argument that could be
// secret. Empty if the process cannot be seen.
std::string describe_process(int pid);

// From a worker or a rank up to the process that began the job. It never climbs into a notebook
// server, a shell or whatever else happened to start the job.
int root_of_job(const std::string& root, int pid);

// The first process of every job that has loaded PyTorch, TensorFlow or JAX and may be read.
std::set<int> find_training_jobs(const std::string& root);

// As it was when the process started; empty if it was unset or cannot be read.
std::optional<std::string> variable_of(int pid, const std::string& name);

bool holds_a_gpu_open(int pid);

}  // namespace stoker::probe
