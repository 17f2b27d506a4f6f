#include "diagnose/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose {
namespace {

constexpr std::size_t kFewestSamples = 30;
constexpr std::size_t kMostHotLines = 5;
constexpr double kHotShare = 0.05;
constexpr std::size_t kLongestMessage = 300;

bool is_python(const model::Process& process) {
  return !process.python.empty() || !process.sampler_problem.empty();
}

const model::Note* first_note_on(const model::Run& run, std::string_view topic) {
  const model::Note* first = nullptr;
  for (const model::Process& process : run.processes) {
    const model::Note* note = process.last_note_on(topic);
    if (note != nullptr && (first == nullptr || note->time < first->time)) first = note;
  }
  return first;
}

// The samples of a process that are in the user's code and not in an import, with their lines.
std::vector<std::pair<Nanos, const model::Frame*>> working_samples(const model::Run& run,
                                                                   const model::Process& process) {
  std::map<model::StackId, const model::Frame*> lines;
  std::vector<std::pair<Nanos, const model::Frame*>> found;
  for (const model::Sample& sample : process.samples) {
    const auto [entry, added] = lines.try_emplace(sample.stack);
    if (added) {
      const model::Stack stack = run.stacks.stack(sample.stack);
      const int user = model::innermost_user_frame(stack);
      // A forked worker that waits for work has only the line that forked it.
      const bool idle_or_importing =
          std::any_of(stack.begin() + (user + 1), stack.end(), [](const model::Frame* frame) {
            return frame->file.starts_with("<frozen importlib") ||
                   frame->function == "_worker_loop";
          });
      if (user >= 0 && !idle_or_importing) entry->second = stack[user];
    }
    if (entry->second != nullptr) found.emplace_back(sample.time, entry->second);
  }
  return found;
}

}  // namespace

model::JobSummary summarise_job(const model::Run& run) {
  model::JobSummary job{run.command, run.folder, run.ending};
  // The first to be raised is the cause: a launcher's or another rank's only follows from it.
  if (const model::Note* exception = first_note_on(run, "exception")) {
    // A worker's error arrives with its whole traceback, whose last line is the message.
    const std::string message = exception->text("message");
    const std::vector<std::string_view> lines = split(trim(message), '\n');
    job.exception = exception->text("type");
    job.exception_text = exception->text("causes") + "\n" + message;
    job.follows_from_another = contains(message, "/gloo/") || contains(message, "NCCL") ||
                               job.exception == "ChildFailedError";
    if (message.starts_with("Caught ") && lines.size() > 1) {
      job.exception = shorten(lines.back(), kLongestMessage) + " (in a loader's worker)";
    } else if (!message.empty()) {
      job.exception += ": " + shorten(lines.front(), kLongestMessage);
    }
    if (const auto place = exception->place()) job.exception_at = locate(run.sources, *place);
  }
  return job;
}

std::string describe_failure(const model::JobSummary& job) {
  if (!job.ending || job.ending->exit_code == 0 || job.ending->stopped_by_stoker) return "";
  const model::Ending& ending = *job.ending;
  // A shell reports its child's signal as 128 + N.
  const int signal = ending.signal.value_or(ending.exit_code.value_or(0) - 128);
  if (ending.interrupted || signal == SIGINT || signal == SIGTERM) return "";
  if (ending.signal)
    return fmt::format("the job was killed by signal {} ({})", signal, strsignal(signal));
  return fmt::format("the job exited with status {}", ending.exit_code.value_or(0));
}

std::vector<const model::Process*> unhooked_pythons(const model::Run& run) {
  // A forked child says no greeting of its own, so one hooked Python speaks for all.
  const bool any_hooked = first_note_on(run, "python") != nullptr;
  const bool framework_hooked = first_note_on(run, "framework") != nullptr;
  std::vector<const model::Process*> found;
  for (const model::Process& process : run.processes) {
    if (framework_hooked || !is_python(process) || !process.notes.empty()) continue;
    const bool runs_torch = std::any_of(
        process.samples.begin(), process.samples.end(), [&](const model::Sample& sample) {
          return contains(run.stacks.frames()[run.stacks.nodes()[sample.stack].frame].file,
                          "/torch/");
        });
    if (runs_torch ||
        (!any_hooked && (!process.samples.empty() || !process.sampler_problem.empty()))) {
      found.push_back(&process);
    }
  }
  return found;
}

std::string explain_no_steps(const model::Run& run, bool running) {
  if (const model::Note* error = first_note_on(run, "hook_error")) {
    return "no step was seen, because Stoker's hook failed: " + error->text("message");
  }
  if (run.attached && std::any_of(run.processes.begin(), run.processes.end(), is_python)) {
    const bool any_read = std::any_of(run.processes.begin(), run.processes.end(),
                                      [](const auto& each) { return !each.samples.empty(); });
    return any_read ? "no steps could be told apart in the samples; watch for longer, or start the "
                      "job with `stoker run`"
                    : "the job's stacks could not be read, so this is only what the system shows";
  }
  if (!unhooked_pythons(run).empty()) {
    return "Python ran without Stoker's hook, so steps cannot be counted: it was started with -I, "
           "-E "
           "or -S, or PYTHONPATH was replaced (use PYTHONPATH=yours:$PYTHONPATH)";
  }
  if (std::none_of(run.processes.begin(), run.processes.end(), is_python)) {
    return "no Python process was seen, so there is nothing to diagnose";
  }
  if (first_note_on(run, "framework") == nullptr)
    return "no step was seen: the job did not import PyTorch, TensorFlow or JAX";
  if (running || !run.ending) return "no training step has been recorded";
  return "the job ended before its first step (an optimizer step, a backward pass or a "
         "DataLoader's batch)";
}

std::vector<model::HotLine> hot_lines(const model::Run& run) {
  std::map<const model::Frame*, double> counts;
  std::size_t total = 0;
  for (const model::Process& process : run.processes) {
    for (const auto& [time, line] : working_samples(run, process)) {
      ++counts[line];
      ++total;
    }
  }
  std::vector<model::HotLine> lines;
  for (const auto& [line, count] : largest_first(counts)) {
    if (total < kFewestSamples || lines.size() == kMostHotLines || count < kHotShare * total) break;
    lines.push_back({locate(run.sources, *line), count / total});
  }
  return lines;
}

Nanos unhooked_working_time(const model::Run& run) {
  Nanos longest = 0;
  for (const model::Process* process : unhooked_pythons(run)) {
    const auto samples = working_samples(run, *process);
    if (samples.size() >= kFewestSamples) {
      longest = std::max(longest, samples.back().first - samples[kFewestSamples / 2].first);
    }
  }
  return longest;
}

}  // namespace stoker::diagnose
