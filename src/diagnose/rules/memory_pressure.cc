#include <fmt/core.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

bool is_swapped_out(const model::Process& process) {
  return std::any_of(process.usage.begin(), process.usage.end(),
                     [](const model::ProcessUsage& each) {
                       return each.swapped_bytes > threshold::kMuchMemoryBytes;
                     });
}

// Bytes per second, and the latest amount.
std::pair<double, double> private_growth(const model::Process& worker) {
  std::vector<const model::ProcessUsage*> readings;
  for (const model::ProcessUsage& usage : worker.usage) {
    if (usage.private_bytes) readings.push_back(&usage);
  }
  // The first reading may come before the worker has made its buffers.
  if (readings.size() < 3) return {};
  const double latest = readings.back()->private_bytes.value_or(0);
  const double grown = latest - readings[1]->private_bytes.value_or(0);
  return {grown < threshold::kMuchMemoryBytes
              ? 0
              : ratio(grown, to_seconds(readings.back()->time - readings[1]->time)),
          latest};
}

}  // namespace

MaybeFinding swapping(const Training& training, const std::vector<const model::Process*>& processes,
                      double cost_ms) {
  const bool any_swapped = std::any_of(processes.begin(), processes.end(),
                                       [](const auto* each) { return is_swapped_out(*each); });
  if (!any_swapped ||
      training.host.swapped_in_bytes_per_s.value_or(0) < threshold::kSwappingBytesPerS)
    return std::nullopt;
  return model::Finding{
      "memory-pressure",
      "The job waits for its memory to come back from swap",
      cost_ms,
      {},
      {fmt::format("{}/s is swapped in, with {} available",
                   format_bytes(training.host.swapped_in_bytes_per_s.value_or(0)),
                   format_bytes(training.host.available_bytes.value_or(0)))},
      {{"Use less memory (fewer workers, a smaller cache or prefetch), or give the job more.",
        false, cost_ms}}};
}

MaybeFinding swapping_trainer(const Training& training) {
  return swapping(training, {&training.process}, training.ledger.total([](const Charge& charge) {
    return is_model_work(charge.work) ? charge.exposed_ms_in(model::ThreadState::WaitingForDisk)
                                      : 0;
  }));
}

MaybeFinding growing_workers(const Training& training) {
  for (const Loader& loader : training.loaders) {
    std::pair<double, double> fastest;
    for (const model::Process* worker : loader.workers)
      fastest = std::max(fastest, private_growth(*worker));
    const auto [rate, size] = fastest;
    const double seconds_left = ratio(training.host.available_bytes.value_or(0),
                                      rate * loader.summary.workers * training.trainers_on_host);
    if (rate == 0 || seconds_left > threshold::kSoonSeconds) continue;
    return model::Finding{
        "memory-pressure",
        "The workers' memory keeps growing",
        {},
        loader.summary.where,
        {fmt::format(
            "a worker has {} of its own, and gains {}/s; if that goes on, memory runs out in {}",
            format_bytes(size), format_bytes(rate), format_duration(seconds_left))},
        {{"Keep the data set's index in NumPy arrays or tensors: a worker copies every page of "
          "Python objects that it reads. "
          "Bound any cache in __getitem__."}}};
  }
  return std::nullopt;
}

}  // namespace stoker::diagnose::rules
