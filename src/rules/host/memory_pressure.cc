#include "rules/rules.h"

namespace stoker::rules {
namespace {

// Bytes per second, and the latest amount.
std::pair<double, double> private_growth(const Process& worker) {
  std::vector<const ProcessUsage*> readings;
  for (const ProcessUsage& usage : worker.usage) {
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

MaybeClaim swapping(const Facts& facts) {
  const HostSummary& host = facts.machine.host;
  if (host.swapped_in_bytes_per_s.value_or(0) < threshold::kSwappingBytesPerS) return std::nullopt;
  Claim claim(Cause::MemoryPressure);
  if (facts.machine.is_swapped_out)
    claim.explains = facts.ledger.exposed_in_model(ThreadState::WaitingForDisk);
  for (const Input& input : facts.inputs) {
    if (input.loader.is_swapped_out && input.loader.waits_for_disk())
      claim.explains = claim.explains + input.wait;
  }
  claim.show(Clue::SwapRate, Bytes{*host.swapped_in_bytes_per_s},
             Bytes{host.available_bytes.value_or(0)});
  claim.advise(Advice::UseLessMemory);
  return claim;
}

MaybeClaim growing_workers(const Facts& facts) {
  for (const Loader& loader : facts.loaders) {
    std::pair<double, double> fastest;
    for (const Process* worker : loader.workers)
      fastest = std::max(fastest, private_growth(*worker));
    const auto [rate, size] = fastest;
    const double seconds_left = ratio(facts.machine.host.available_bytes.value_or(0),
                                      rate * loader.summary.workers * facts.machine.trainers);
    if (rate == 0 || seconds_left > threshold::kSoonSeconds) continue;
    Claim claim(Cause::MemoryPressure);
    claim.impact = Impact::Note;
    claim.take_form(Form::GrowingWorkers);
    claim.where = loader.summary.where;
    claim.show(Clue::WorkerGrowth, Bytes{size}, Bytes{rate}, Seconds{seconds_left});
    claim.advise(Advice::IndexInArrays);
    return claim;
  }
  return std::nullopt;
}

}  // namespace stoker::rules
