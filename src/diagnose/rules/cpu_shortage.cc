#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/host_load.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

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

// Why a thread that wants a CPU does not get one, if there is a reason that can be put right.
MaybeFinding shortage(const Training& training, double cost_ms, bool loader_is_late) {
  const model::HostSummary& host = training.host;
  if (!host.cores) return std::nullopt;
  const std::string cores = format_number(*host.cores);
  // Time held back by a quota counts as waiting for a CPU too, so it is ruled out first.
  if (host.throttled_share >= threshold::kThrottledShare) {
    return model::Finding{
        "cpu-quota",
        "The job's CPU quota holds it back",
        cost_ms,
        {},
        {fmt::format("its cgroup allows {} cores", cores)},
        {{"Raise the CPU limit of the container or allocation.", false, cost_ms}}};
  }
  if (host.other_cores >= threshold::kNeighboursShare * *host.cores) {
    return model::Finding{
        "busy-host",
        "Other processes take the job's CPUs",
        cost_ms,
        {},
        {fmt::format("they use {:.1f} of its {} cores", *host.other_cores, cores)},
        {{"Stop the other work, or give the job cores of its own.", false, cost_ms}}};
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
    return model::Finding{
        "cpu-contention",
        "Loading needs more CPU than there is",
        cost_ms,
        loader.where,
        {crowd},
        {{"Give the job more cores; more workers will not help.", false, cost_ms}}};
  }
  return std::nullopt;
}

}  // namespace

MaybeFinding starved_workers(const Input& input) {
  const Loader& loader = input.loader;
  const double share = loader.profile.share_in(model::ThreadState::WaitingForCpu);
  const LoadingProfile::Line* line = costliest_line(loader);
  // If loading would be too slow even with a CPU to itself, the wait for one is not the cause.
  const double gained_ms = share * loader.fetch_ms / std::max(loader.summary.workers, 1);
  if (line == nullptr || share < threshold::kStarvedWorkers ||
      gained_ms < threshold::kMostly * input.wait_ms_per_batch()) {
    return std::nullopt;
  }
  MaybeFinding finding = shortage(input.training, input.wait_ms, true);
  if (!finding) return std::nullopt;
  finding->evidence.push_back(
      fmt::format("loading waits for a CPU {} of the time", format_percent(share)));
  if (line->user != nullptr && line->share > threshold::kMostly) {
    model::Fix cheaper = cheaper_item_fix(input, *line);
    cheaper.summary = fmt::format("{} has {} of loading time. {}", short_place(*line->user),
                                  format_percent(line->share), cheaper.summary);
    const bool is_the_remedy = finding->cause == "cpu-contention";
    if (is_the_remedy) finding->where = locate(input.training.run.sources, *line->user);
    finding->fixes.insert(is_the_remedy ? finding->fixes.begin() : finding->fixes.end(), cheaper);
  }
  return finding;
}

MaybeFinding starved_trainer(const Training& training) {
  const double cost_ms = trainer_cpu_wait_ms(training);
  MaybeFinding finding = shortage(training, cost_ms, false);
  if (finding)
    finding->evidence.push_back(
        fmt::format("the trainer waits for a CPU for {} per step", format_ms(cost_ms)));
  return finding;
}

}  // namespace stoker::diagnose::rules
