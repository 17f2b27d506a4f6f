#include "diagnose/rules/input_fixes.h"

#include <fmt/core.h>

#include <cmath>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/randomness.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

// Workers that only just keep up on average still leave the loop waiting.
constexpr double kHeadroom = 1.15;
constexpr double kWorthOffering = 0.2;

double cores_for_this_trainer(const Training& training) {
  const model::HostSummary& host = training.host;
  return std::max(
      (host.cores.value_or(1) - host.other_cores.value_or(0)) / training.trainers_on_host, 1.0);
}

}  // namespace

std::optional<WorkerPlan> plan_more_workers(const Input& input) {
  const Loader& loader = input.loader;
  if (loader.workers_take_turns) return std::nullopt;
  const double cores = cores_for_this_trainer(input.training);
  const double alone_ms =
      loader.fetch_ms * (1 - loader.profile.share_in(model::ThreadState::WaitingForCpu));
  // Workers must save more than it costs to send their batches and to receive them.
  if (alone_ms < (loader.summary.workers == 0 ? 3 : 1) * loader.usual_handover_ms())
    return std::nullopt;
  // However many workers there are, a batch takes as long as the loop does, and as long as the
  // cores need for the loop's work and the loading together.
  const double floor_ms = std::max(input.use_ms, (loader.fetch_cpu_ms + input.use_ms) / cores);
  const double most = loader.fetch_cpu_ms > threshold::kMostly * alone_ms
                          ? std::ceil(cores - 0.25)
                          : threshold::kMostWorkersAdvised;
  const int workers =
      static_cast<int>(std::clamp(std::ceil(kHeadroom * alone_ms / floor_ms), 1.0, most));
  if (workers <= loader.summary.workers) return std::nullopt;
  const double remaining_ms = std::max(floor_ms, alone_ms / workers) - input.use_ms;
  const double saved_ms = input.wait_ms - remaining_ms * input.batches_per_step;
  return saved_ms > 0 ? std::optional(WorkerPlan{workers, saved_ms}) : std::nullopt;
}

model::Fix more_workers_fix(const Input& input, const WorkerPlan& plan) {
  const model::LoaderSummary& loader = input.loader.summary;
  const model::HostSummary& host = input.training.host;
  std::string idle;
  if (host.cores && host.job_cores) {
    const double idle_cores =
        std::max(*host.cores - *host.job_cores - host.other_cores.value_or(0), 0.0);
    idle = fmt::format("; {:.1f} of {} cores are idle", idle_cores, format_number(*host.cores));
  }
  std::string summary = fmt::format(
      "Set num_workers={}{} (you have {}{}).", plan.workers,
      loader.persistent_workers || input.loader.passes == 0 ? "" : ", persistent_workers=True",
      loader.workers, idle);
  if (loader.iterable && plan.workers > 1) {
    summary +=
        " First make sure that the IterableDataset shards by get_worker_info(), or each worker "
        "will repeat the data.";
  }
  if (input.loader.moves_shared_offset) {
    summary +=
        " Loading reads a file that is already open: open it again in each worker (in a "
        "worker_init_fn), or workers will read each other's bytes. `--set` does that for you.";
  }
  return {summary, true, plan.saved_ms};
}

void offer_more_workers(const Input& input, model::Finding& finding) {
  const std::optional<WorkerPlan> plan = plan_more_workers(input);
  if (plan && plan->saved_ms > kWorthOffering * input.wait_ms) {
    finding.fixes.push_back(more_workers_fix(input, *plan));
  } else if (input.loader.fetch_ms >= 3 * input.loader.usual_handover_ms() &&
             input.training.host.cores) {
    finding.evidence.push_back(fmt::format("more workers would gain little on {} cores",
                                           format_number(*input.training.host.cores)));
  }
}

model::Fix cheaper_item_fix(const Input& input, const LoadingProfile::Line& line) {
  const double line_ms =
      line.share * input.loader.fetch_ms / std::max(input.loader.summary.workers, 1);
  const double saved_ms =
      most_saved_ms(input) * std::min(ratio(line_ms, input.wait_ms_per_batch()), 1.0);
  const auto fix = [&](const char* summary, bool changes_results) {
    return model::Fix{summary, changes_results, saved_ms, {}, {}, line.share};
  };
  switch (randomness_at(line.stack, input.training.run.sources, input.loader.draws_random)) {
    case Randomness::None:
      return fix("It draws no random numbers, so compute it once and store the result.", false);
    case Randomness::OnlyAfterwards:
      return fix(
          "Nothing up to this line is random, so store its result, and keep the random steps after "
          "it live.",
          false);
    case Randomness::Possible: break;
  }
  return fix(
      "Make it cheaper: shrink or crop first, use a native routine, or do it for the whole batch "
      "on the device. It may be random, so it must still run every epoch.",
      true);
}

double trainer_cpu_wait_ms(const Training& training) {
  double total = 0;
  for (const Charge& charge : training.ledger.charges()) {
    if (is_model_work(charge.work))
      total += charge.exposed_ms_in(model::ThreadState::WaitingForCpu);
  }
  return total;
}

double most_saved_ms(const Input& input) {
  return input.wait_ms + trainer_cpu_wait_ms(input.training);
}

model::Finding wait_finding(std::string cause, std::string title, const Input& input) {
  if (!input.loader.summary.training) title += " (in evaluation)";
  model::Finding finding{std::move(cause), std::move(title), input.wait_ms,
                         input.loader.summary.where};
  finding.loader = input.loader.id;
  return finding;
}

std::string describe_pace(const Input& input) {
  const Loader& loader = input.loader;
  return fmt::format("a batch takes {} to load, {} of it on the CPU, and {} to use",
                     format_ms(loader.fetch_ms),
                     format_percent(std::min(ratio(loader.fetch_cpu_ms, loader.fetch_ms), 1.0)),
                     format_ms(input.use_ms));
}

void point_at(const LoadingProfile::Line& line, const Input& input, model::Finding& finding) {
  if (line.user != nullptr) finding.where = locate(input.training.run.sources, *line.user);
  const std::string library = library_place(line.stack);
  finding.evidence.push_back(
      fmt::format("{} of loading time{}", format_percent(line.share),
                  library.empty() ? "" : (line.user ? ", " : " is in libraries, most ") + library));
}

const LoadingProfile::Line* costliest_line(const Loader& loader) {
  return loader.profile.samples < threshold::kFewestSamples ? nullptr
                                                            : &loader.profile.lines.front();
}

}  // namespace stoker::diagnose::rules
