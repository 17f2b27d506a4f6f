#include "launch/run_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "base/error.h"
#include "base/file.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "base/pattern.h"
#include "base/text.h"

namespace stoker::launch {
namespace {

const std::string kParent = "stoker-runs";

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

std::string today() {
  const std::time_t time = std::time(nullptr);
  std::tm local{};
  localtime_r(&time, &local);
  return fmt::format("{}-{:02}-{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday);
}

// One of several tasks that a launcher has started, each with a `stoker run` of its own.
struct Task {
  std::string job;
  bool first = true;
};

std::optional<Task> launcher_task() {
  const auto several = [](const char* name) { return std::atoi(variable(name).c_str()) > 1; };
  if (several("OMPI_COMM_WORLD_SIZE") && !variable("PMIX_NAMESPACE").empty()) {
    return Task{"mpi-" + variable("PMIX_NAMESPACE"), variable("OMPI_COMM_WORLD_RANK") == "0"};
  }
  if (several("SLURM_STEP_NUM_TASKS")) {
    // A requeued job keeps its id.
    const std::string restart = variable("SLURM_RESTART_COUNT");
    return Task{fmt::format("slurm-{}.{}{}", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"),
                            restart.empty() ? "" : "-" + restart),
                variable("SLURM_PROCID") == "0"};
  }
  // These launchers start a node's tasks from one process, and give the job no name.
  if (several("PMI_SIZE")) return Task{fmt::format("mpi-{}-{}", today(), getppid()), variable("PMI_RANK") == "0"};
  if (several("WORLD_SIZE") && !variable("RANK").empty()) return Task{fmt::format("ranks-{}-{}", today(), getppid()), variable("RANK") == "0"};
  return std::nullopt;
}

bool is_one_of_several_nodes(const std::vector<std::string>& command) {
  static const Pattern several(R"(--(nnodes|num[-_]machines|num[-_]nodes)[= ]([2-9]|\d[\d:]))");
  return several.found_in(join(command, " "));
}

}  // namespace

RunFolder requested_run_folder(const std::string& path, const std::vector<std::string>& command) {
  const std::optional<Task> task = launcher_task();
  // A script can hide how many nodes there are, but another host's running recorder shows it.
  const std::vector<std::string> present = recording::recordings_in(path);
  const bool is_shared = task || is_one_of_several_nodes(command) || std::all_of(present.begin(), present.end(), [](const std::string& each) {
    return !file_name(each).starts_with(host_name() + "-") && !recording::has_ended(each);
  });
  if (exists(path + "/report.json") || !is_shared) {
    throw Error(path +
                ": holds an earlier run, which Stoker will not overwrite; choose another --out");
  }
  const bool existed = exists(path);
  make_folders(path);
  if (access(path.c_str(), W_OK) != 0) throw system_error(path);
  return {path, !existed, !task || task->first};
}

RunFolder default_run_folder() {
  make_folders(kParent);
  if (const std::optional<Task> task = launcher_task()) {
    const std::string path = kParent + "/" + as_file_name(task->job);
    make_folders(path);
    return {path, false, task->first};
  }
  for (int number = 1;; ++number) {
    const std::string path = fmt::format("{}/{}-{}", kParent, today(), number);
    if (mkdir(path.c_str(), 0777) == 0) return {path, true};
    if (errno != EEXIST) throw system_error(path);
  }
}

std::string recording_path(const RunFolder& folder) {
  return fmt::format("{}/{}-{}{}", folder.path, host_name(), getpid(), recording::kFileSuffix);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return as_file_name(name.data());
}

}  // namespace stoker::launch
