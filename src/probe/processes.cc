#include "probe/processes.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker::probe {
namespace {

// Not getpwuid, which may ask a directory server.
std::string user_of(int pid) {
  struct stat status {};
  if (stat(process_folder("", pid).c_str(), &status) != 0) return "";
  const std::string users = read_file("/etc/passwd").value_or("");
  for (const std::string_view line : split(users, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() > 2 && parse_integer<uid_t>(fields[2]) == status.st_uid)
      return std::string(fields[0]);
  }
  return "user " + std::to_string(status.st_uid);
}

}  // namespace

std::map<int, Stat> all_processes(const std::string& root) {
  std::map<int, Stat> processes;
  for (const std::string& name : list_folder(root + "/proc")) {
    const std::optional<int> pid = parse_integer<int>(name);
    if (const auto stat = pid ? read_stat(root, *pid) : std::nullopt)
      processes.emplace(pid.value_or(0), *stat);
  }
  return processes;
}

std::vector<std::string> command_of(const std::string& root, int pid) {
  const std::string line = read_file(process_folder(root, pid) + "/cmdline").value_or("");
  const std::vector<std::string_view> parts =
      split(std::string_view(line).substr(0, line.find_last_not_of('\0') + 1), '\0');
  return {parts.begin(), parts.end()};
}

std::string script_of(const std::vector<std::string>& command) {
  static const Pattern runs_python(R"((^|[ /])(python[\d.]*|torchrun|accelerate|deepspeed) )");
  std::string module;
  std::string before;
  for (const std::string& word : command) {
    const bool is_program = before.empty();
    if (word.ends_with(".py") && (is_program || runs_python.found_in(before))) return word;
    if (module.empty() && before.ends_with(" -m ") && runs_python.found_in(before)) module = word;
    before.append(word).append(" ");
  }
  return module;
}

bool is_launcher(const std::vector<std::string>& command) {
  static const Pattern launcher(
      R"(^(\S+ )?(\S*/)?(torchrun|accelerate|deepspeed|mpirun|mpiexec|horovodrun)( |$)| -m (torch\.distributed\.|deepspeed\.launcher|accelerate\.))");
  return launcher.found_in(join(command, " "));
}

bool is_from_multiprocessing(const std::vector<std::string>& command) {
  static const Pattern started_by_multiprocessing(
      R"(from multiprocessing\.(spawn|forkserver|resource_tracker) )");
  return started_by_multiprocessing.found_in(join(command, " "));
}

std::string describe_process(int pid) {
  const std::optional<Stat> stat = read_stat("", pid);
  if (!stat) return "";
  const std::vector<std::string> command = mask_secrets(command_of("", pid));
  const auto script = std::find_if(command.begin(), command.end(),
                                   [](const std::string& word) { return word.ends_with(".py"); });
  return mask_program(stat->name) +
         (script == command.end() ? "" : " " + shorten(file_name(*script), 40)) + ", " +
         user_of(pid);
}

int root_of_job(const std::string& root, int pid) {
  // A thread's id is as good as its process's.
  pid = static_cast<int>(
      keyed_value(read_file(process_folder(root, pid) + "/status").value_or(""), "Tgid")
          .value_or(pid));
  for (int parent = 0; (parent = read_stat(root, pid).value_or(Stat{}).parent) > 0; pid = parent) {
    const std::vector<std::string> own = command_of(root, pid);
    const std::vector<std::string> above = command_of(root, parent);
    // Lightning starts further ranks with its own script's arguments.
    const bool is_copy =
        own == above || (own.size() > 1 && above.size() == own.size() && own[1].ends_with(".py") &&
                         file_name(own[1]) == file_name(above[1]));
    if (!is_copy && !is_from_multiprocessing(own) && !is_launcher(above)) break;
  }
  return pid;
}

std::set<int> find_training_jobs(const std::string& root) {
  static const Pattern python(R"(^(python|pt_|ipython|torchrun|accelerate|ray::))");
  static const Pattern framework(R"(/libtorch_python\.so|/libtensorflow_framework\.so|/jaxlib/)");
  std::set<int> jobs;
  for (const auto& [pid, stat] : all_processes(root)) {
    const std::string folder = process_folder(root, pid);
    if (!python.found_in(stat.name) && !python.found_in(file_name(read_link(folder + "/exe"))))
      continue;
    const int job = root_of_job(root, pid);
    if (!jobs.contains(job) && framework.found_in(read_file(folder + "/maps").value_or("")))
      jobs.insert(job);
  }
  return jobs;
}

std::optional<std::string> variable_of(int pid, const std::string& name) {
  const std::string variables = read_file(process_folder("", pid) + "/environ").value_or("");
  for (const std::string_view entry : split(variables, '\0')) {
    if (entry.starts_with(name + "=")) return std::string(entry.substr(name.size() + 1));
  }
  return std::nullopt;
}

bool holds_a_gpu_open(int pid) {
  static const Pattern device(R"(^/dev/(nvidia\d|kfd|dxg|accel))");
  const std::string folder = process_folder("", pid) + "/fd/";
  const std::vector<std::string> files = list_folder(folder);
  return std::any_of(files.begin(), files.end(), [&](const std::string& fd) {
    return device.found_in(read_link(folder + fd));
  });
}

}  // namespace stoker::probe
