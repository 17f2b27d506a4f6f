#pragma once

#include <optional>
#include <string>
#include <vector>

// How one `stoker run` knows the others of its job.
namespace stoker::launch {

// One of several tasks that a launcher has started, each with a `stoker run` of its own.
struct Task {
  std::string folder_name;
  std::string job;    // The same on every host.
  std::string place;  // Differs between the tasks.
  bool first = true;
  bool job_is_unique = true;  // False if a later launch would look the same.
};

std::optional<Task> launcher_task();

// One of several hosts on which the user has started a launcher.
struct Node {
  std::string job;
  std::vector<std::string> places;  // Any one of these.
};

// Nothing unless the command says how many nodes there are.
std::optional<Node> declared_node(const std::vector<std::string>& command);

// The same on hosts that may be running one job, though the command does not say so.
std::string undeclared_job(const std::vector<std::string>& command);

// Tells apart the runs that one launch makes, and is the same in their ranks.
std::string run_of(const std::vector<std::string>& command);

std::string host_name();
std::string today();

}  // namespace stoker::launch
