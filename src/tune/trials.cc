#include "tune/trials.h"

#include <fmt/core.h>

#include <csignal>

#include "base/error.h"
#include "diagnose/diagnose.h"
#include "launch/child.h"
#include "recording/reader.h"
#include "tune/keeper.h"
#include "tune/trial_outcome.h"

namespace stoker::tune {
namespace {

constexpr Nanos kTrialPoll = 50 * kMillisecond;
constexpr Nanos kReadEvery = 500 * kMillisecond;
constexpr Nanos kPatienceForStart = 20 * kSecond;

// Trackers would wait for their servers or, with --allow-network, show each trial as a run.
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

// The moment at which the recording will hold enough, once it shows a steady state.
std::optional<Nanos> time_of_enough(const std::string& folder, Nanos wanted) {
  for (const std::string& path : recording::recordings_in(folder)) {
    const model::Run run = recording::read(path);
    if (const Nanos seen = diagnose::steady_time(run); seen > 0)
      return run.last_seen + wanted - seen;
  }
  return std::nullopt;
}

std::string describe_confinement(const Confinement& confinement) {
  return fmt::format(
      "trials {}, and {}.",
      confinement.files == Sandbox::Overlay ? "write to a throwaway overlay"
      : confinement.files == Sandbox::Landlock
          ? "cannot write to your files (Landlock; they may end if they try)"
          : "can change and delete your files (--allow-writes)",
      confinement.closes_network
          ? "reach no network or daemon"
          : "can upload, delete and start things over the network (--allow-network)");
}

}  // namespace

Trials::Trials(const TrialOptions& options)
    : options_(options),
      confinement_(choose_confinement(options.allow_writes, options.allow_network)),
      diverts_writes_(confinement_.files == Sandbox::Landlock),
      start_(now()),
      deadline_(start_ + from_seconds(options.budget_s)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, [](int) { is_interrupted = 1; }) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
  launch::say(describe_confinement(confinement_));
}

std::optional<Trial> Trials::run(const std::vector<std::string>& command,
                                 const Settings& settings) {
  std::optional<Trial> trial = run_once(command, settings);
  // It writes to a folder that the overlay could not cover, or may not change.
  if (trial && trial->was_denied_a_write && !trial->failure.empty() && !diverts_writes_) {
    diverts_writes_ = true;
    if (std::optional<Trial> again = run_once(command, settings)) return again;
  }
  return trial;
}

launch::RunOptions Trials::describe_job(const std::vector<std::string>& command,
                                        const Settings& settings, const std::string& kept) const {
  launch::RunOptions job{.command = command, .out = kept + "/run"};
  job.is_trial = true;
  job.environment = kTrackersOff;
  job.environment["MLFLOW_TRACKING_URI"] = "file://" + kept + "/mlruns";
  // It would retry each file for many seconds before it turned to its cache.
  if (confinement_.closes_network) job.environment["HF_HUB_OFFLINE"] = "1";
  if (diverts_writes_) job.hook_options["divert_writes_to"] = kept + "/diverted";
  apply_settings(settings, job);
  return job;
}

std::optional<Trial> Trials::run_once(const std::vector<std::string>& command,
                                      const Settings& settings) {
  const Nanos start = now();
  const Nanos wanted = from_seconds(options_.steady_s);
  const ScratchFolder scratch;
  const launch::RunOptions job = describe_job(command, settings, scratch.path());
  Keeper keeper(confinement_, scratch.path(), [&] { return launch::run(job); });
  // A job that retries for ever does not fail. Its lookups count once they go on and on.
  const auto awaited = [&] {
    return places_missed(read_refusals(scratch.path()), (start + now()) / 2);
  };
  std::optional<Nanos> end;
  bool has_enough = false;
  bool may_tell = count_ == 0;
  for (Nanos next_read = 0; !has_enough && keeper.is_running() && now() < deadline_;) {
    if (is_interrupted != 0) throw Error("interrupted");
    sleep_for(kTrialPoll);
    if (now() < next_read) continue;
    // Read again when the time comes: a compilation may have put the steady state off.
    end = time_of_enough(*job.out, wanted);
    has_enough = end && *end <= now();
    next_read = end.value_or(now() + kReadEvery);
    if (may_tell && !end && now() > start + kPatienceForStart && !awaited().empty()) {
      launch::say("the job is not training yet; " + advice_on_network(awaited()));
      may_tell = false;
    }
  }
  const bool was_stopped = keeper.is_running();
  keeper.stop();
  if (was_stopped && !has_enough) {
    if (count_ > 0 || end || awaited().empty()) return std::nullopt;
    return Trial{.failure =
                     "the budget ran out before it trained; " + advice_on_network(awaited())};
  }
  ++count_;
  longest_ = std::max(longest_, now() - start);
  const TrialRemains remains{*job.out, keeper.log(), read_refusals(scratch.path()), was_stopped};
  Trial trial = judge_trial(remains, confinement_);
  if (trial.failure.empty())
    warn_of_network(trial, places_missed(remains.refusals, end ? *end - wanted : now()));
  return trial;
}

void Trials::warn_of_network(const Trial& trial, const std::string& missed) {
  const bool has_ended = !trial.ended_for_want_of.empty();
  if (!warnings_.empty() || (!has_ended && missed.empty())) return;
  warnings_.push_back(has_ended ? "only the steps before the job failed are counted; " +
                                      advice_on_network(trial.ended_for_want_of)
                                : "the job may run at another speed outside a trial; " +
                                      advice_on_network(missed));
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
