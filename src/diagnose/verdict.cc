#include "diagnose/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/collections.h"
#include "diagnose/frameworks/frameworks.h"
#include "diagnose/gpu_load.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/slowdown.h"
#include "diagnose/summaries.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::Diagnosis;
using model::Verdict;

constexpr double kMostLostEvents = 0.02;
constexpr Nanos kLongSilence = 30 * kSecond;
constexpr double kSilentSteps = 20;

// Empty if there is enough to go on.
std::string lack_of_evidence(const Training& training) {
  const SteadyState& steady = training.steady;
  const bool few_but_long = steady.steps >= threshold::kFewestLongSteps &&
                            steady.window.length() >= threshold::kLongWindow;
  if (!few_but_long && (steady.steps < threshold::kFewestSteps ||
                        steady.window.length() < threshold::kShortestWindow)) {
    return fmt::format("{} in {} of steady state is too little to judge by; let the job run longer",
                       count_of(steady.steps, "step"), format_ms(to_ms(steady.window.length())));
  }
  if (!training.costs_are_known()) {
    return fmt::format(
        "the work on {} could not be timed, so a wait on the host may or may not cost anything",
        training.device_name);
  }
  if (training.run.counter("lost_events") > kMostLostEvents * training.process.spans.size()) {
    return "the recorder lost too many of the hook's events to count steps";
  }
  return "";
}

// Empty if a job without problems can be called healthy.
std::string doubt_of_health(const Training& training, const Diagnosis& diagnosis) {
  const double unexplained_ms = exposed_ms(training.ledger.of(Work::Unexplained));
  if (unexplained_ms > threshold::kMostUnexplained * training.step_ms) {
    const std::string place =
        rules::library_with_most(training, training.ledger.of(Work::Unexplained));
    return fmt::format("no problem was found, but {} of the step is unexplained{}",
                       format_percent(unexplained_ms / training.step_ms),
                       place.empty() ? "" : ", most of it under " + place);
  }
  for (const model::Finding& finding : diagnosis.findings) {
    if (finding.cause == "debug-mode" && !finding.cost_ms)
      return "a debugging mode is on, and its cost cannot be measured";
    if ((finding.cause == "gpu-shared" || finding.cause == "gpu-throttled") && !finding.cost_ms)
      return "the GPU is shared or throttled, at a cost that cannot be measured";
    if (finding.cause == "launch-bound" && !finding.cost_ms)
      return "the device idles between kernels, which may be the profiler's doing";
  }
  const bool has_workers =
      !training.loaders.empty() && training.loaders.front().summary.workers > 0;
  if (!has_workers && rules::trainer_cpu_wait_ms(training) > threshold::kMostly * training.step_ms)
    return "the trainer waits for a CPU most of the time, and the reason could not be found";
  const double communication_ms = exposed_ms(training.ledger.of(Work::Communication));
  if (training.run.attached && communication_ms > threshold::kProblem * training.step_ms) {
    return fmt::format("{} of the step goes on collectives, which only `stoker run` can judge",
                       format_percent(communication_ms / training.step_ms));
  }
  const double idle_ms = training.ledger.total(&Charge::idle_ms);
  const bool sees_gaps =
      training.trace != nullptr || (training.gpu && training.gpu->why_not_ours_alone.empty());
  // Where only NVML saw the idle time, all of it may have one cause.
  const double most_idle =
      training.costs_are_ceilings ? threshold::kProblem : threshold::kMostIdleInTrace;
  if (sees_gaps && training.device && idle_ms > most_idle * training.step_ms) {
    return fmt::format("the device is idle for {} of the step, with no one cause that is a problem",
                       format_percent(idle_ms / training.step_ms));
  }
  if (training.device && idle_ms > threshold::kMostIdleDevice * training.step_ms) {
    return "the device keeps up with the host through the model's own code, so it may be idle "
           "between small kernels; --trace-steps 5 would show this";
  }
  return "";
}

void list_what_is_fine(const Training& training, Diagnosis& diagnosis) {
  const auto is_small = [&](std::initializer_list<Work> kinds) {
    double ms = 0;
    for (const Work work : kinds) ms += exposed_ms(training.ledger.of(work));
    return ms < threshold::kWorthANote * training.step_ms;
  };
  if (!training.loaders.empty() &&
      is_small({Work::LoaderWait, Work::FirstBatchWait, Work::LoaderRestart, Work::Sampler,
                Work::ProducerWait})) {
    diagnosis.fine.emplace_back("data loading");
  }
  if (!training.ledger.of(Work::Checkpoint).empty() && is_small({Work::Checkpoint}))
    diagnosis.fine.emplace_back("checkpoints");
  if (training.trace != nullptr) return;
  if (is_small({Work::Logging, Work::Unexplained})) diagnosis.fine.emplace_back("logging");
  if (training.gpu && training.gpu->clock_mhz &&
      training.gpu->throttled_share < threshold::kThrottledGpuShare)
    diagnosis.fine.emplace_back("GPU clocks");
  if (is_small({Work::Gc})) diagnosis.fine.emplace_back("garbage collection");
  const model::HostSummary& host = training.host;
  if (host.other_cores && host.cores &&
      std::ranges::none_of(diagnosis.findings, rules::is_cpu_shortage) &&
      *host.other_cores < threshold::kNeighboursShare * *host.cores &&
      host.stolen_share.value_or(0) < threshold::kStolenShare &&
      host.throttled_share.value_or(0) < threshold::kThrottledShare) {
    diagnosis.fine.emplace_back("host load");
  }
}

void list_what_is_missing(const Training& training, Diagnosis& diagnosis) {
  auto& missing = diagnosis.not_measured;
  if (training.device_name.empty()) {
    const std::string why = why_no_gpus(training.run);
    missing.push_back(
        {"gpu", why.empty() || training.run.notes.empty() ? "the model is on the CPU" : why});
  } else if (!training.device) {
    missing.push_back({"gpu", "no timing events came from " + training.device_name});
  } else {
    missing.push_back({"gpu kernels", training.run.attached ? "use `stoker run --trace-steps 5`"
                                                            : "add --trace-steps 5"});
  }
  if (training.gpu && !training.gpu->why_not_ours_alone.empty()) {
    missing.push_back({"this job's share of the GPU", training.gpu->why_not_ours_alone});
  } else if (!training.gpu && !training.device_name.empty()) {
    const std::string why = why_no_gpus(training.run);
    missing.push_back(
        {"gpu load", why.empty() ? "NVML's GPUs could not be matched to the job's" : why});
  }
  if (!training.process.sampler_problem.empty()) {
    missing.push_back({"source lines", training.process.sampler_problem});
  } else if (training.process.samples.empty()) {
    missing.push_back({"source lines", "no Python stack could be read"});
  }
  if (training.loaders.empty()) missing.push_back({"data loading", "the loop uses no DataLoader"});
  if (!training.host.other_cores)
    missing.push_back({"host load", "the run was too short, or /proc/stat is unreadable"});
}

void add_warnings(const Training& training, Diagnosis& diagnosis) {
  const model::Run& run = training.run;
  if (const model::Note* error = training.process.last_note_on("hook_error")) {
    diagnosis.warnings.push_back("Stoker's hook failed, so later steps are missing: " +
                                 error->text("message"));
  } else if (const Nanos silence = run.last_seen - training.steps.ends.back();
             silence > kLongSilence && to_ms(silence) > kSilentSteps * training.step_ms) {
    diagnosis.warnings.push_back(
        fmt::format("no step ended in the last {}, which these figures leave out",
                    format_duration(to_seconds(silence))));
  }
  if (const model::Note* trace = training.process.last_note_on("trace");
      trace != nullptr && trace->text("state") != "taken") {
    const std::string why = trace->text("why");
    diagnosis.warnings.push_back("no trace was taken: " +
                                 (why.empty() ? "the job had too few steps" : why));
  }
  if (std::string slowdown = describe_slowdown(training); !slowdown.empty())
    diagnosis.warnings.push_back(std::move(slowdown));
  if (const model::Span* once = collection_owed_to_start_up(training);
      once != nullptr &&
      once->length() >= threshold::kWorthANote * training.steady.window.length()) {
    diagnosis.warnings.push_back(fmt::format(
        "one garbage collection of start-up's objects took {}; it adds {} to the step shown, and "
        "would not in a long run",
        format_ms(to_ms(once->length())), format_ms(training.per_step(to_ms(once->length())))));
  }
  if (const std::int64_t slower = run.counter("sampling_slowed_by"); slower > 1)
    diagnosis.warnings.push_back(fmt::format(
        "to keep to its CPU budget, the recorder sampled up to {} times less often", slower));
  if (training.costs_are_ceilings)
    diagnosis.warnings.emplace_back(
        "costs are ceilings: only NVML says how long the GPU was idle, and not when");
  if (run.attached)
    diagnosis.warnings.emplace_back(
        "steps are inferred from samples; `stoker run` counts them exactly");
  if (training.steady.avoids_pause) {
    diagnosis.warnings.emplace_back(
        "the job was suspended or in a debugger; figures are from its longest run of steps without "
        "that");
  }
  if (run.beginning_skipped) {
    diagnosis.warnings.push_back(
        fmt::format("the recording is long, so steps are counted over its last {} only",
                    format_duration(to_seconds(run.last_seen - training.steps.first_start))));
  }
  if (const double stolen = training.host.stolen_share.value_or(0);
      stolen >= threshold::kStolenShare) {
    diagnosis.warnings.push_back(fmt::format(
        "the hypervisor withheld {} of this machine's CPU time; that lengthens every wait and can "
        "pass for another cause, so repeat the run before acting on it",
        format_percent(stolen)));
  }
}

}  // namespace

void reach_verdict(const Training& training, Diagnosis& diagnosis) {
  diagnosis.findings = rules::apply_rules(training);
  frameworks::adapt_findings(training, diagnosis.findings);
  list_what_is_fine(training, diagnosis);
  if (!diagnosis.findings.empty() && diagnosis.findings.front().is_problem()) {
    diagnosis.verdict = Verdict::Slow;
    return;
  }
  diagnosis.reason = doubt_of_health(training, diagnosis);
  if (diagnosis.reason.empty()) diagnosis.reason = frameworks::doubt_of_health(training);
  if (diagnosis.reason.empty()) {
    diagnosis.verdict = Verdict::Healthy;
    diagnosis.findings.insert(diagnosis.findings.begin(), *rules::model_bound(training));
  }
}

Diagnosis judge(const Training& training) {
  Diagnosis diagnosis;
  summarise(training, diagnosis);
  list_what_is_missing(training, diagnosis);
  add_warnings(training, diagnosis);
  diagnosis.reason = lack_of_evidence(training);
  if (diagnosis.reason.empty()) reach_verdict(training, diagnosis);
  return diagnosis;
}

}  // namespace stoker::diagnose
