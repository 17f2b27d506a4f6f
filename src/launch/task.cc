#include "launch/task.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "base/pattern.h"
#include "base/text.h"
#include "probe/processes.h"

namespace stoker::launch {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string as_file_name(std::string text) {
  std::replace_if(
      text.begin(), text.end(),
      [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return text;
}

// A command may hold secrets, and only needs to be compared.
std::string digest_of(const std::string& text) {
  return fmt::format("{:08x}", static_cast<std::uint32_t>(std::hash<std::string>()(text)));
}

std::string scheduler_job() {
  return variable("SLURM_JOB_ID") + variable("PBS_JOBID") + variable("LSB_JOBID");
}

std::string program_of(const std::vector<std::string>& command) {
  const std::string script = probe::script_of(command);
  return std::string(file_name(!script.empty() || command.empty() ? script : command.front()));
}

std::optional<Task> outermost_task() {
  const auto several = [](const char* name) { return std::atoi(variable(name).c_str()) > 1; };
  const auto is_zero = [](const char* name) { return variable(name) == "0"; };
  if (several("OMPI_COMM_WORLD_SIZE") && !variable("PMIX_NAMESPACE").empty()) {
    const std::string name = "mpi-" + variable("PMIX_NAMESPACE");
    return Task{name, name, "", is_zero("OMPI_COMM_WORLD_RANK")};
  }
  if (several("SLURM_STEP_NUM_TASKS")) {
    // A requeued job keeps its id.
    const std::string restart = variable("SLURM_RESTART_COUNT");
    const std::string name =
        fmt::format("slurm-{}.{}{}", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"),
                    restart.empty() ? "" : "-" + restart);
    return Task{name, name, "", is_zero("SLURM_PROCID")};
  }
  // These launchers give the job no name, but start a node's tasks from one process.
  const std::string port = variable("MASTER_PORT");
  const std::string launch = today() + "-" + (port.empty() ? std::to_string(getppid()) : port);
  const auto unnamed = [&](const char* kind, const char* size, const char* rank) {
    const std::string job =
        join({kind, variable(size), port, variable("TORCHELASTIC_RUN_ID")}, " ");
    return Task{kind + launch, job, "", is_zero(rank), false};
  };
  if (several("PMI_SIZE")) return unnamed("mpi-", "PMI_SIZE", "PMI_RANK");
  if (several("WORLD_SIZE") && !variable("RANK").empty())
    return unnamed("ranks-", "WORLD_SIZE", "RANK");
  return std::nullopt;
}

}  // namespace

std::optional<Task> launcher_task() {
  std::optional<Task> task = outermost_task();
  if (!task) return std::nullopt;
  task->folder_name = as_file_name(task->folder_name);
  // Launchers nest: one Slurm task may be a torchrun or an MPI daemon with ranks of its own.
  task->place = "task";
  for (const char* rank :
       {"SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "RANK", "LOCAL_RANK"}) {
    if (!variable(rank).empty()) task->place += "-" + as_file_name(variable(rank));
  }
  for (const char* rank : {"PMI_RANK", "LOCAL_RANK"})
    task->first &= std::atoi(variable(rank).c_str()) <= 0;
  return task;
}

std::optional<Node> declared_node(const std::vector<std::string>& command) {
  static const Pattern count(R"(--(?:nnodes|num[-_]machines|num[-_]nodes)[= ](?:\d+:)?(\d{1,4}))");
  static const Pattern rank(R"(--(?:node|machine)[-_]rank[= ](\d{1,4}))");
  static const Pattern meeting(
      R"(--(?:(?:master|main[-_]process)[-_]port[= ]|rdzv[-_]id[= ]|rdzv[-_]endpoint[= ]\S*:)(\S+))");
  const std::string line = join(command, " ");
  const auto counted = count.groups_in(line);
  const int nodes = counted ? parse_integer<int>(counted->front()).value_or(0) : 0;
  if (nodes < 2) return std::nullopt;
  std::string job = fmt::format("{} {}", nodes, program_of(command));
  for (const auto& groups : meeting.all_groups_in(line)) job.append(" ").append(groups.front());
  Node node{"nodes " + digest_of(job)};
  if (const auto given = rank.groups_in(line)) {
    node.places = {fmt::format("node-{}", given->front())};
  } else {
    for (int number = 0; number < nodes; ++number)
      node.places.push_back(fmt::format("node-{}", number));
  }
  return node;
}

std::string undeclared_job(const std::vector<std::string>& command) {
  const std::string meeting = scheduler_job() + variable("MASTER_ADDR") + variable("MASTER_PORT");
  // A shell script can hide a launcher. Python, run with nowhere to meet, is a job by itself.
  if (meeting.empty() && (command.empty() || !probe::script_of(command).empty()))
    return "alone on " + host_name();
  // Only a node's number differs between its command and the others'.
  std::string line = join(command, " ");
  std::erase_if(line, [](unsigned char c) { return std::isdigit(c) != 0; });
  return "hosts " + digest_of(meeting + " " + line);
}

std::string run_of(const std::vector<std::string>& command) {
  return digest_of(
      join({program_of(command), scheduler_job(), variable("MASTER_ADDR"), variable("MASTER_PORT")},
           " "));
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return as_file_name(name.data());
}

std::string today() {
  const std::time_t time = std::time(nullptr);
  std::tm local{};
  localtime_r(&time, &local);
  return fmt::format("{}-{:02}-{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday);
}

}  // namespace stoker::launch
