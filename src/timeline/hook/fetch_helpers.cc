#include <algorithm>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "model/thresholds.h"
#include "timeline/hook/import.h"
#include "timeline/host_load.h"

namespace stoker::timeline {
namespace {

// The CPU time, in the steady state, of the loading processes' threads other than the fetching one.
double helpers_cpu_ns(const Loader& loader, const model::Process& trainer,
                      const Timeline& timeline) {
  const Interval window = timeline.steady.window;
  double fetching_ns = 0;
  double cpu_ns = 0;
  for (const model::Span& fetch : loader.fetches) {
    fetching_ns += fetch.length();
    cpu_ns -= fetch.cpu;
  }
  if (loader.workers.empty()) {
    // Outside the fetches, all of the model's threads may have been at work.
    const int threads = timeline.is_on_device() ? 1 : std::max(timeline.setup.torch_threads, 1);
    return cpu_ns + process_load(trainer, "", window).cores.value_or(0) * window.length() -
           threads * (window.length() - fetching_ns);
  }
  for (const model::Process* worker : loader.workers) {
    if (worker->spans.empty()) continue;
    const Interval life =
        Interval{worker->spans.front().start, worker->spans.back().end}.within(window);
    cpu_ns += process_load(*worker, "", window).cores.value_or(0) * life.length();
  }
  return cpu_ns;
}

}  // namespace

std::vector<model::Sample> count_helpers_work(Loader& loader,
                                              const std::vector<const model::Sample*>& samples,
                                              const model::Process& trainer,
                                              const Timeline& timeline) {
  std::unordered_map<model::StackId, std::pair<bool, bool>> roles;
  std::vector<model::Sample> fetching;
  std::vector<const model::Sample*> helping;
  for (const model::Sample* sample : samples) {
    const auto [role, added] = roles.try_emplace(sample->stack);
    if (added) {
      const model::Stack stack = timeline.stacks.stack(sample->stack);
      role->second = {attribution::fetch_frame(stack) >= 0, attribution::loading_frame(stack) >= 0};
    }
    if (role->second.first) {
      fetching.push_back(*sample);
    } else if (role->second.second) {
      helping.push_back(sample);
    }
  }
  const double waits = std::ranges::count_if(fetching, is_blocked);
  double fetching_ns = 0;
  for (const model::Span& fetch : loader.fetches) fetching_ns += fetch.length();
  const double cpu_share = ratio(helpers_cpu_ns(loader, trainer, timeline), fetching_ns);
  const double busy_share = std::clamp(cpu_share, 0.0, ratio(waits, fetching.size()));
  if (busy_share < threshold::kShareWorthNaming) return fetching;

  loader.share_in_helpers = busy_share;
  for (model::Span& fetch : loader.fetches)
    fetch.cpu += static_cast<Nanos>(cpu_share * fetch.length());
  double owed = 0;
  double next_helper = 0;
  for (model::Sample& sample : fetching) {
    if (!is_blocked(sample)) continue;
    // Native threads have no stacks, and their work stays on the line that waits for it.
    if (!helping.empty())
      sample.stack = helping[std::min<std::size_t>(next_helper, helping.size() - 1)]->stack;
    next_helper += helping.size() / waits;
    owed += busy_share * fetching.size() / waits;
    if (owed < 1) continue;
    sample.state = model::ThreadState::Running;
    owed -= 1;
  }
  return fetching;
}

}  // namespace stoker::timeline
