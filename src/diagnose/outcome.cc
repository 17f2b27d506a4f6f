#include "diagnose/outcome.h"

#include <csignal>
#include <cstring>

#include "timeline/gpu_load.h"
#include "timeline/host_load.h"

namespace stoker::diagnose {
namespace {

using namespace model;

bool is_python(const Process& process) {
  return !process.python.empty() || !process.sampler_problem.empty();
}

const Note* first_note_on(const Run& run, std::string_view topic) {
  const Note* first = nullptr;
  for (const Process& process : run.processes) {
    const Note* note = process.last_note_on(topic);
    if (note != nullptr && (first == nullptr || note->time < first->time)) first = note;
  }
  return first;
}

// The samples of a process that are in the user's code and not in an import, with their lines.
std::vector<std::pair<Nanos, const Frame*>> working_samples(const Run& run,
                                                            const Process& process) {
  std::map<StackId, const Frame*> lines;
  std::vector<std::pair<Nanos, const Frame*>> found;
  for (const Sample& sample : process.samples) {
    const auto [entry, added] = lines.try_emplace(sample.stack);
    if (added) {
      const Stack stack = run.stacks.stack(sample.stack);
      const int user = innermost_user_frame(stack);
      // A forked worker that waits for work has only the line that forked it.
      const bool idle_or_importing =
          std::any_of(stack.begin() + (user + 1), stack.end(), [](const Frame* frame) {
            return frame->file.starts_with("<frozen importlib") ||
                   frame->function == "_worker_loop";
          });
      if (user >= 0 && !idle_or_importing) entry->second = stack[user];
    }
    if (entry->second != nullptr) found.emplace_back(sample.time, entry->second);
  }
  return found;
}

// The Python processes that ran without the hook, for long enough to matter.
std::vector<const Process*> unhooked_pythons(const Run& run) {
  if (first_note_on(run, "framework") != nullptr) return {};
  // A forked child says no greeting of its own, so one hooked Python speaks for all.
  const bool any_hooked = first_note_on(run, "python") != nullptr;
  const auto is_in_torch = [&](const Sample& sample) {
    return contains(run.stacks.frames()[run.stacks.nodes()[sample.stack].frame].file, "/torch/");
  };
  std::vector<const Process*> found;
  for (const Process& process : run.processes) {
    const bool was_seen = !process.samples.empty() || !process.sampler_problem.empty();
    if (is_python(process) && process.notes.empty() &&
        (any_hooked ? std::ranges::any_of(process.samples, is_in_torch) : was_seen))
      found.push_back(&process);
  }
  return found;
}

Observation<Notice> explain_no_steps(const Run& run, JobState state) {
  const bool has_python = std::ranges::any_of(run.processes, is_python);
  if (const Note* error = first_note_on(run, "hook_error"))
    return {Notice::HookFailed, error->text("message")};
  if (run.attached && has_python) {
    return std::ranges::all_of(run.processes,
                               [](const Process& each) { return each.samples.empty(); })
               ? Notice::StacksUnreadable
               : Notice::NoStepsInSamples;
  }
  if (!unhooked_pythons(run).empty()) return Notice::NoHook;
  if (!has_python) return Notice::NoPython;
  if (first_note_on(run, "framework") == nullptr) return Notice::NoFramework;
  if (state == JobState::Running || !run.ending) return Notice::NoStepYet;
  return Notice::EndedBeforeFirstStep;
}

template <typename T>
void add_once(std::vector<T>& all, T one) {
  if (std::ranges::count(all, one) == 0) all.push_back(std::move(one));
}

}  // namespace

JobSummary summarise_job(const Run& run) {
  JobSummary job{run.command, run.folder, run.ending};
  // The first to be raised is the cause: a launcher's or another rank's only follows from it.
  const Note* exception = first_note_on(run, "exception");
  if (exception == nullptr) return job;
  const std::string message = exception->text("message");
  const std::vector<std::string_view> lines = split(trim(message), '\n');
  job.exception = exception->text("type");
  job.exception_text = exception->text("causes") + "\n" + message;
  job.exception_at = attribution::Program(run.sources).locate(exception->place());
  job.follows_from_another = contains(message, "/gloo/") || contains(message, "NCCL") ||
                             job.exception == "ChildFailedError";
  // A worker's error arrives with its whole traceback, whose last line is the message.
  job.raised_in_worker = message.starts_with("Caught ") && lines.size() > 1;
  if (!message.empty())
    job.exception =
        (job.raised_in_worker ? "" : job.exception + ": ") +
        shorten(job.raised_in_worker ? lines.back() : lines.front(), 2 * threshold::kLongestQuote);
  return job;
}

std::optional<Observation<Notice>> failure_of(const JobSummary& job) {
  if (!job.ending || job.ending->exit_code == 0 || job.ending->stopped_by_stoker)
    return std::nullopt;
  // A shell reports its child's signal as 128 + N.
  const int signal = job.ending->signal.value_or(job.ending->exit_code.value_or(0) - 128);
  if (job.ending->interrupted || signal == SIGINT || signal == SIGTERM) return std::nullopt;
  if (job.ending->signal) return {{Notice::Killed, signal, std::string(strsignal(signal))}};
  return {{Notice::Exited, job.ending->exit_code}};
}

std::vector<AppliedSetting> applied_settings(const Run& run) {
  std::map<std::string, AppliedSetting> settings;
  for (const Process& process : run.processes) {
    // By key and loader. A refusal takes back what went before it.
    std::map<std::pair<std::string, std::string>, bool> in_force;
    for (const Note* note : process.notes_on("setting")) {
      AppliedSetting& setting =
          settings
              .try_emplace(note->text("key"),
                           AppliedSetting{note->text("key"), note->text("value")})
              .first->second;
      bool& is_in_force = in_force[{setting.key, note->text("loader")}];
      is_in_force |= note->integer("applied") == 1;
      setting.withdrawn |= note->integer("withdrawn") == 1;
      if (!note->text("safeguard").empty())
        add_once(setting.safeguards, {note->text("safeguard"), note->text("file")});
      if (note->text("refusal").empty()) continue;
      add_once(setting.refusals, note->text("refusal"));
      // Older recordings do not say which loader was refused.
      if (!note->text("loader").empty()) is_in_force = false;
    }
    for (const auto& [subject, is_in_force] : in_force)
      settings[subject.first].applied |= is_in_force;
  }
  std::vector<AppliedSetting> all;
  all.reserve(settings.size());
  for (auto& [key, setting] : settings) all.push_back(std::move(setting));
  return all;
}

Diagnosis without_steady_state(const Run& run, std::size_t steps_seen, JobState state) {
  Diagnosis job{.hot_lines = hot_lines(run)};
  job.doubts = {steps_seen == 0 ? explain_no_steps(run, state)
                                : Observation(Notice::TooLittle, steps_seen, Value())};
  job.not_measured.emplace_back(Gap::Steps);
  const auto unread = std::ranges::find_if(
      run.processes, [](const Process& each) { return !each.sampler_problem.empty(); });
  if (unread != run.processes.end()) {
    job.not_measured.emplace_back(Gap::SourceLines, unread->sampler_problem);
    job.warnings.emplace_back(Notice::NoSourceLines, unread->sampler_problem);
  }
  if (!run.attached) return job;
  // /proc, the cgroup and NVML need no right to read the job's memory.
  const Interval window{run.start, run.last_seen + 1};
  job.host = timeline::host_load(run, window);
  job.gpus = timeline::gpu_loads(run, window);
  for (const Process& process : run.processes)
    job.processes.push_back(timeline::process_load(process, process.name, window));
  return job;
}

std::vector<HotLine> hot_lines(const Run& run) {
  std::map<const Frame*, double> counts;
  std::size_t total = 0;
  for (const Process& process : run.processes) {
    for (const auto& [time, line] : working_samples(run, process)) {
      ++counts[line];
      ++total;
    }
  }
  std::vector<HotLine> lines;
  for (const auto& [line, count] : largest_first(counts)) {
    if (total < threshold::kFewestSamplesOfAJob || lines.size() == threshold::kMostHotLines ||
        count < threshold::kWorthANote * total)
      break;
    lines.push_back({attribution::Program(run.sources).locate(*line), count / total});
  }
  return lines;
}

Nanos unhooked_working_time(const Run& run) {
  Nanos longest = 0;
  for (const Process* process : unhooked_pythons(run)) {
    const auto samples = working_samples(run, *process);
    if (samples.size() >= threshold::kFewestSamplesOfAJob)
      longest = std::max(longest,
                         samples.back().first - samples[threshold::kFewestSamplesOfAJob / 2].first);
  }
  return longest;
}

}  // namespace stoker::diagnose
