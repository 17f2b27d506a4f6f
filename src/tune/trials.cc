#include "tune/trials.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "diagnose/thresholds.h"
#include "examine/examine.h"
#include "launch/child.h"
#include "recording/reader.h"
#include "tune/keeper.h"

namespace stoker::tune {
namespace {

constexpr Nanos kTrialPoll = 50 * kMillisecond;
constexpr Nanos kReadEvery = 500 * kMillisecond;
constexpr std::size_t kLogTailBytes = 4096;
constexpr double kUnsustainable = 1.1;

// A trial must not show up as a run in the user's dashboards.
const std::map<std::string, std::string> kTrackersOff = {
    {"WANDB_MODE", "disabled"},
    {"COMET_START_ONLINE", "0"},
    {"COMET_DISABLE_AUTO_LOGGING", "1"},
    {"NEPTUNE_MODE", "debug"},
    {"CLEARML_OFFLINE_MODE", "1"},
    {"SWANLAB_MODE", "disabled"},
    {"DISABLE_MLFLOW_INTEGRATION", "TRUE"},
};

volatile std::sig_atomic_t is_interrupted = 0;

std::string tail_of(const std::string& path) {
  const Fd file = open_for_reading(path);
  std::array<char, kLogTailBytes> text;
  const off_t start = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - text.size(), 0);
  const ssize_t size = pread(file.get(), text.data(), text.size(), start);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// The job's own, which come before Stoker's report.
std::string last_words_in(const std::string& log) {
  std::string_view last;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with("stoker: ") && !last.empty()) break;
    if (!trim(line).empty()) last = trim(line);
  }
  return shorten(last.starts_with("stoker: ") ? last.substr(8) : last, 300);
}

bool tells_of_denied_write(std::string_view text) {
  static const Pattern denial(
      "Permission denied|Read-only file system|cannot be opened|Invalid cross-device link|"
      "Value too large for defined data type|Parent directory .* does not exist|"
      "No space left on device|readonly database|unable to open database");
  return denial.found_in(text);
}

// The moment at which the recording will hold enough, once it shows a steady state.
std::optional<Nanos> time_of_enough(const std::string& folder, Nanos wanted) {
  for (const std::string& path : recording::recordings_in(folder)) {
    const model::Run run = recording::read(path);
    if (const Nanos seen = diagnose::steady_time(run); seen > 0)
      return run.last_seen + wanted - seen;
  }
  return std::nullopt;
}

// A short trial can live off the batches that its workers queued while the model warmed up.
void limit_to_what_loading_sustains(const model::Diagnosis& diagnosis, Pace& pace) {
  if (diagnosis.loaders.empty() || diagnosis.loaders.front().workers == 0) return;
  const model::LoaderSummary& loader = diagnosis.loaders.front();
  const bool is_alone = std::count_if(diagnosis.loaders.begin(), diagnosis.loaders.end(),
                                      [](const auto& each) { return each.training; }) == 1;
  if (!is_alone || !loader.top_samples_per_s || !diagnosis.steps->samples_per_s) return;
  const double excess = *diagnosis.steps->samples_per_s / *loader.top_samples_per_s;
  if (excess < kUnsustainable) return;
  pace.steps_per_s /= excess;
  *pace.samples_per_s /= excess;
}

Trial judge_trial(const std::string& folder, const std::string& log, bool was_stopped,
                  Sandbox sandbox) {
  const std::vector<std::string> paths = recording::recordings_in(folder);
  if (paths.empty()) return {.failure = last_words_in(log)};
  Trial trial{examine::examine(paths, {}, [&](const std::string&, model::Run& run) {
    if (was_stopped) run.ending = model::Ending{.time = run.last_seen, .stopped_by_stoker = true};
  })};
  const model::Diagnosis& diagnosis = trial.diagnosis;
  const bool has_failed = diagnosis.verdict == model::Verdict::Failed;
  const std::string cause = !has_failed || !diagnosis.job->exception.empty()
                                ? diagnosis.job->exception
                                : last_words_in(log);
  trial.was_denied_a_write = has_failed && sandbox != Sandbox::None && tells_of_denied_write(cause);
  if (has_failed && !trial.was_denied_a_write) {
    trial.failure =
        cause.empty() ? diagnosis.reason : fmt::format("{}: {}", diagnosis.reason, cause);
  } else if (!diagnosis.steps ||
             diagnosis.steps->steady_count < diagnose::threshold::kFewestLongSteps) {
    trial.failure = trial.was_denied_a_write
                        ? fmt::format(
                              "the sandbox denied it a write before it had trained ({}); give it a "
                              "new output folder and add --allow-writes",
                              cause)
                        : diagnosis.reason;
    if (trial.failure.empty()) trial.failure = "it took no steps";
  } else {
    trial.pace = pace_of(diagnosis);
    limit_to_what_loading_sustains(diagnosis, trial.pace);
  }
  return trial;
}

}  // namespace

Trials::Trials(const TrialOptions& options)
    : options_(options),
      sandbox_(options.allow_writes ? Sandbox::None : choose_sandbox()),
      start_(now()),
      deadline_(start_ + from_seconds(options.budget_s)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, [](int) { is_interrupted = 1; }) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
  launch::say(fmt::format(
      "{}. Common experiment trackers are off; other writes over the network are not contained.",
      sandbox_ == Sandbox::Overlay ? "trials write to a throwaway overlay"
      : sandbox_ == Sandbox::Landlock
          ? "trials cannot write to your files (Landlock), and may end if they try"
          : "trials can change and delete your files (--allow-writes)"));
}

std::optional<Trial> Trials::run(const std::vector<std::string>& command,
                                 const Settings& settings) {
  const Nanos start = now();
  const ScratchFolder scratch;
  const std::string log = scratch.path() + "/output";
  launch::RunOptions job{.command = command, .out = scratch.path() + "/run"};
  job.environment = kTrackersOff;
  job.environment["MLFLOW_TRACKING_URI"] = "file://" + scratch.path() + "/mlruns";
  if (sandbox_ == Sandbox::Landlock)
    job.hook_options["divert_writes_to"] = scratch.path() + "/diverted";
  apply_settings(settings, job);
  Keeper keeper(
      [&] {
        enter_sandbox(sandbox_, scratch.path());
        return launch::run(job);
      },
      log);
  bool has_enough = false;
  for (Nanos next_read = 0; !has_enough && keeper.is_running() && now() < deadline_;) {
    if (is_interrupted != 0) throw Error("interrupted");
    sleep_for(kTrialPoll);
    if (now() < next_read) continue;
    // Read again when the time comes: a compilation may have put the steady state off.
    const std::optional<Nanos> end = time_of_enough(*job.out, from_seconds(options_.steady_s));
    has_enough = end && *end <= now();
    next_read = end.value_or(now() + kReadEvery);
  }
  const bool was_stopped = keeper.is_running();
  keeper.stop();
  if (was_stopped && !has_enough) return std::nullopt;
  ++count_;
  longest_ = std::max(longest_, now() - start);
  return judge_trial(*job.out, tail_of(log), was_stopped, sandbox_);
}

std::optional<double> bytes_read_per_step(const model::Diagnosis& diagnosis) {
  std::optional<double> bytes_per_s;
  for (const model::ProcessSummary& process : diagnosis.processes) {
    if (process.read_bytes_per_s) bytes_per_s = bytes_per_s.value_or(0) + *process.read_bytes_per_s;
  }
  if (!bytes_per_s || !diagnosis.steps) return std::nullopt;
  return *bytes_per_s * diagnosis.steps->mean_ms / 1000;
}

}  // namespace stoker::tune
