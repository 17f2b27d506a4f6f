#include <fmt/core.h>

#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/host_load.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

bool is_throttled(const Training& training) {
  return training.host.throttled_share >= threshold::kThrottledShare;
}

// Fewer workers still have all the loading to do, on the same cores.
double shortest_step_ms(const Training& training, int workers) {
  const Loader& loader = training.loaders.front();
  const double batches = training.per_step(loader.batches);
  const double alone_ms =
      loader.fetch_ms * (1 - loader.profile.share_in(model::ThreadState::WaitingForCpu));
  // A trainer that waits for a device keeps one core spinning however fast it goes.
  const double trainer_ms =
      training.device
          ? 0
          : process_load(training.process, "", training.steady.window).cores.value_or(1) *
                training.step_ms;
  const double cores = *training.host.cores / training.trainers_on_host;
  return std::max(alone_ms * batches / workers,
                  (trainer_ms + loader.fetch_cpu_ms * batches) / cores);
}

std::string name_neighbours(const Training& training) {
  constexpr std::size_t kMostNamed = 3;
  std::map<std::string, double> cores;
  for (const model::Note* note : training.run.notes_on("neighbour")) {
    if (note->time < training.steady.window.start - 60 * kSecond) continue;
    double& most = cores[fmt::format("{} ({})", note->text("pid"), note->text("name"))];
    most = std::max(most, note->integer("millicores").value_or(0) / 1000.0);
  }
  std::vector<std::string> names;
  for (const auto& [name, used] : largest_first(cores)) {
    if (names.size() < kMostNamed)
      names.push_back(fmt::format("process {} uses {:.1f}", name, used));
  }
  return names.empty() ? "they are short-lived, or outside this container" : join(names, "; ");
}

model::Fix pinning_fix() {
  return {.summary = "Keep each rank to its own share of the cores, with `stoker run --pin`.",
          .changes_results = true,
          .set = {{"cpu.pin", "true"}}};
}

MaybeFinding narrow_affinity(const Training& training, double cost_ms) {
  const model::HostSummary& host = training.host;
  if (host.idle_cores_outside.value_or(0) < threshold::kSpareCores) return std::nullopt;
  return model::Finding{
      "narrow-affinity",
      "The job is confined to too few CPUs",
      cost_ms,
      only_line_with(training.run.sources, R"(\b(sched_setaffinity|cpu_affinity)\()"),
      {fmt::format("its affinity allows {}, while {:.1f} more are idle",
                   count_of(std::lround(host.cores.value_or(0)), "CPU"),
                   host.idle_cores_outside.value_or(0))},
      {{"Widen it: remove the taskset or sched_setaffinity call, give srun --cpus-per-task, or "
        "give mpirun --bind-to none. "
        "Workers inherit the trainer's.",
        false, cost_ms}}};
}

// Why a thread that wants a CPU does not get one, if there is a reason that can be put right.
MaybeFinding shortage(const Training& training, double cost_ms, bool loader_is_late) {
  const model::HostSummary& host = training.host;
  if (!host.cores) return std::nullopt;
  const std::string cores = format_number(*host.cores);
  // Time held back by a quota counts as waiting for a CPU too, so it is ruled out first.
  if (is_throttled(training)) {
    return model::Finding{
        "cpu-quota",
        "The job's CPU quota holds it back",
        cost_ms,
        {},
        {fmt::format("its cgroup allows {} cores", cores)},
        {{"Raise the CPU limit of the container or allocation.", false, cost_ms}}};
  }
  if (MaybeFinding confined = narrow_affinity(training, cost_ms)) return confined;
  if (host.other_cores >= threshold::kNeighboursShare * *host.cores) {
    return model::Finding{
        "busy-host",
        "Other processes take the job's CPUs",
        cost_ms,
        {},
        {fmt::format("they use {:.1f} of its {} cores", *host.other_cores, cores),
         name_neighbours(training)},
        {{"Stop the other work, or give the job cores of its own.", false, cost_ms}}};
  }
  if (MaybeFinding crowded = oversubscription(training, cost_ms)) return crowded;
  if (training.trainers_on_host > *host.cores) {
    return model::Finding{
        "cpu-contention",
        "The ranks compete for the CPUs",
        cost_ms,
        {},
        {fmt::format("{} share {} cores", count_of(training.trainers_on_host, "rank"), cores)},
        {{"Give the job a core or more for each rank.", false, cost_ms}, pinning_fix()}};
  }
  if (training.loaders.empty()) return std::nullopt;
  const model::LoaderSummary& loader = training.loaders.front().summary;
  const int workers = loader.workers * training.trainers_on_host;
  const std::string crowd = fmt::format("{} and {} share {} cores", count_of(workers, "worker"),
                                        count_of(training.trainers_on_host, "trainer"), cores);
  const int fitting = std::max(static_cast<int>(*host.cores / training.trainers_on_host) - 1, 1);
  if (const double gain_ms =
          std::min(cost_ms, training.step_ms - shortest_step_ms(training, fitting));
      workers > threshold::kTooManyWorkersPerCore * *host.cores &&
      gain_ms > threshold::kMostly * cost_ms) {
    return model::Finding{
        "too-many-workers",
        "Workers crowd the trainer off the CPUs",
        gain_ms,
        loader.where,
        {crowd},
        {{fmt::format("Set num_workers={} (you have {}).", fitting, loader.workers), true,
          gain_ms}}};
  }
  if (loader_is_late && workers > *host.cores) {
    model::Finding finding{
        "cpu-contention",
        "Loading needs more CPU than there is",
        cost_ms,
        loader.where,
        {crowd},
        {{"Give the job more cores; more workers will not help.", false, cost_ms}}};
    if (training.trainers_on_host > 1) finding.fixes.push_back(pinning_fix());
    return finding;
  }
  return std::nullopt;
}

// A quota stops the recorder along with the job, so samples miss some of the wait. What the trainer
// wanted of a CPU and did not get is a lower bound that does not depend on when they were taken.
double model_held_back_ms(const Training& training) {
  const auto cores = process_load(training.process, "", training.steady.window).cores;
  if (!cores || training.device) return 0;
  double wanted_ms = 0;
  double wanted_by_model_ms = 0;
  for (const Charge& charge : training.ledger.charges()) {
    const double ms = charge.exposed_ms_in(model::ThreadState::Running) +
                      charge.exposed_ms_in(model::ThreadState::WaitingForCpu);
    wanted_ms += ms;
    if (is_model_work(charge.work)) wanted_by_model_ms += ms;
  }
  return wanted_by_model_ms * ratio(wanted_ms - *cores * training.step_ms, wanted_ms);
}

// The same for loading, from each fetch's own CPU time. A pause can fall in a fetch so short that
// it is hardly ever sampled.
double loading_held_back_share(const Input& input) {
  const Loader& loader = input.loader;
  const bool was_watched = costliest_line(loader) != nullptr ||
                           (loader.workers.empty() && !input.training.process.samples.empty());
  if (!is_throttled(input.training) || loader.fetches.empty() || !was_watched) return 0;
  double share = 1 - ratio(loader.fetch_cpu_ms, loader.fetch_ms);
  for (const auto& [state, in_state] : loader.profile.state_shares) {
    if (!model::wants_cpu(state)) share -= in_state;
  }
  return share;
}

// Workers that fill the cores slow the model too, unless another finding charges for that.
void charge_for_crowding_the_trainer(const Input& input, model::Finding& finding) {
  const Training& training = input.training;
  const double crowded_ms = trainer_cpu_wait_ms(training);
  if (input.wait_ms < threshold::kProblem * training.step_ms ||
      crowded_ms < threshold::kWorthANote * training.step_ms ||
      &input.loader != &training.loaders.front() || starved_trainer(training)) {
    return;
  }
  finding.cost_ms = most_saved_ms(input);
  for (model::Fix& fix : finding.fixes) {
    if (fix.saves_at_most_ms) fix.saves_at_most_ms = finding.cost_ms;
  }
  finding.evidence.push_back(
      fmt::format("the trainer waits for a CPU too, for {} per step", format_ms(crowded_ms)));
}

}  // namespace

bool is_cpu_shortage(const model::Finding& finding) {
  return finding.cause == "too-many-workers" || finding.cause == "busy-host" ||
         finding.cause == "cpu-quota" || finding.cause == "cpu-contention" ||
         finding.cause == "narrow-affinity" || finding.cause == "thread-oversubscription";
}

// More CPUs cannot shorten what one thread computes. The kernel counts that exactly, where samples
// tend to overstate the wait.
void limit_to_time_off_the_cpu(const Training& training, model::Finding& finding) {
  // Too many workers cost the trainer CPU time too, in receiving their batches.
  if (!is_cpu_shortage(finding) || finding.cause == "too-many-workers" || !finding.cost_ms) return;
  const Interval window = training.steady.window;
  const auto cores = process_load(training.process, "", window).cores;
  if (!cores || busy_threads_of(training.process, window) != 1) return;
  const double most_ms = std::max(1 - *cores, 0.0) * training.step_ms;
  finding.cost_ms = std::min(*finding.cost_ms, most_ms);
  for (model::Fix& fix : finding.fixes) {
    if (fix.saves_at_most_ms) fix.saves_at_most_ms = std::min(*fix.saves_at_most_ms, most_ms);
  }
}

MaybeFinding starved_workers(const Input& input) {
  const Loader& loader = input.loader;
  const LoadingProfile::Line* line = costliest_line(loader);
  const double share =
      std::max(line == nullptr ? 0 : loader.profile.share_in(model::ThreadState::WaitingForCpu),
               loading_held_back_share(input));
  // If loading would be too slow even with a CPU to itself, the wait for one is not the cause.
  const double gained_ms = share * loader.fetch_ms / std::max(loader.summary.workers, 1);
  if (share < threshold::kStarvedWorkers ||
      gained_ms < threshold::kMostly * input.wait_ms_per_batch()) {
    return std::nullopt;
  }
  MaybeFinding finding = shortage(input.training, input.wait_ms, true);
  if (!finding) return std::nullopt;
  finding->evidence.push_back(
      fmt::format("loading waits for a CPU {} of the time", format_percent(share)));
  const bool is_the_remedy = finding->cause == "cpu-contention";
  if (is_the_remedy) charge_for_crowding_the_trainer(input, *finding);
  if (line != nullptr && line->user != nullptr && line->share > threshold::kMostly) {
    model::Fix cheaper = cheaper_item_fix(input, *line);
    cheaper.summary = fmt::format("{} has {} of loading time. {}", short_place(*line->user),
                                  format_percent(line->share), cheaper.summary);
    if (is_the_remedy) finding->where = locate(input.training.run.sources, *line->user);
    finding->fixes.insert(is_the_remedy ? finding->fixes.begin() : finding->fixes.end(), cheaper);
  }
  return finding;
}

MaybeFinding starved_trainer(const Training& training) {
  double cost_ms = trainer_cpu_wait_ms(training);
  if (is_throttled(training)) cost_ms = std::max(cost_ms, model_held_back_ms(training));
  MaybeFinding finding = shortage(training, cost_ms, false);
  if (finding && finding->cause == "thread-oversubscription") {
    // It also sleeps at each operator's end, until the last thread of the pool has had its turn.
    *finding->cost_ms += training.ledger.total([](const Charge& charge) {
      return is_model_work(charge.work) ? charge.exposed_ms_in(model::ThreadState::WaitingForLock)
                                        : 0;
    });
    model::Fix& fix = finding->fixes.front();
    fix.saves_at_most_ms = finding->cost_ms;
    // Or it spins there, which looks like the model's work.
    fix.may_save_more = !training.device && threads_in_torch(training) > 1;
    finding->evidence.emplace_back(
        fix.may_save_more
            ? "the cost is the trainer's waits; threads also spin for each other, so the gain may "
              "be more or less"
            : "the cost is all the time that the trainer waits, so the gain is less");
    return finding;
  }
  if (finding)
    finding->evidence.push_back(
        fmt::format("the trainer waits for a CPU for {} per step", format_ms(cost_ms)));
  return finding;
}

}  // namespace stoker::diagnose::rules
