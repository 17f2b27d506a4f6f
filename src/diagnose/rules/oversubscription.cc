#include <fmt/core.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/host_load.h"
#include "diagnose/rules/rules.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

int busy_threads_of(const model::Process& process, Interval window) {
  std::vector<std::int64_t> counts;
  for (const model::ProcessUsage& usage : process.usage) {
    if (usage.busy_threads && window.contains(usage.time)) counts.push_back(*usage.busy_threads);
  }
  return static_cast<int>(median(std::move(counts)));
}

int threads_in_torch(const Training& training) {
  const model::Note* setup = training.process.last_note_on("trainer");
  return setup == nullptr ? 0 : static_cast<int>(setup->integer("threads").value_or(0));
}

MaybeFinding oversubscription(const Training& training, double cost_ms) {
  const Interval window = training.steady.window;
  int own = busy_threads_of(training.process, window);
  // Very many threads are costly to count, so a short run may have no count of them.
  const int in_torch = threads_in_torch(training);
  if (own == 0 && training.device_name.empty()) own = in_torch;
  int workers = 0;
  int per_worker = 0;
  for (const Loader& loader : training.loaders) {
    workers += loader.summary.workers;
    for (const model::Process* worker : loader.workers)
      per_worker = std::max(per_worker, busy_threads_of(*worker, window));
  }
  const int threads = (own + workers * per_worker) * training.trainers_on_host;
  const int processes = (1 + workers) * training.trainers_on_host;
  const double cores = training.host.cores.value_or(threads);
  if (threads < threshold::kTooManyThreadsPerCore * cores || threads < 2 * processes)
    return std::nullopt;

  const bool in_workers = workers * (per_worker - 1) > own - 1;
  const int fitting =
      in_workers ? 1 : std::max(static_cast<int>(cores / training.trainers_on_host) - workers, 1);
  model::Finding finding{"thread-oversubscription", "The job runs more threads than it has cores",
                         cost_ms};
  finding.where = only_line_with(
      training.run.sources,
      R"(\b(set_num_threads|setNumThreads|threadpool_limits)\s*\(\s*([^01\s]|\d\d))");
  finding.evidence.push_back(fmt::format("{} busy threads share {} cores: {}", threads,
                                         format_number(cores),
                                         in_workers ? fmt::format("{} in each worker", per_worker)
                                                    : fmt::format("{} in the trainer", own)));
  std::string advice = fmt::format("Use {}: torch.set_num_threads({}), or OMP_NUM_THREADS={}.",
                                   count_of(fitting, "thread"), fitting, fitting);
  if (in_workers) {
    advice =
        "Give each worker one thread: OMP_NUM_THREADS=1, OPENBLAS_NUM_THREADS=1 and "
        "cv2.setNumThreads(0).";
  } else if (in_torch > 0 && in_torch <= fitting) {
    finding.evidence.push_back(fmt::format("only {} of them are PyTorch's", in_torch));
    advice = "Shrink the other libraries' pools: OPENBLAS_NUM_THREADS=1 and cv2.setNumThreads(0).";
  }
  finding.fixes.push_back({advice, true, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules
