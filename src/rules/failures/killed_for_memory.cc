#include <csignal>

#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

bool shows_a_kill(const Remains& remains) {
  const std::optional<Ending>& ending = remains.run->ending;
  // A launcher reports its rank's signal in words only.
  const auto tells_of_it = [](const Process& process) {
    const Note* exception = process.last_note_on("exception");
    return exception != nullptr && contains(exception->text("message"), "SIGKILL");
  };
  return (ending && (ending->signal == SIGKILL || ending->exit_code == 128 + SIGKILL)) ||
         first_of(remains.log, {MessageKind::WorkerSignalled, MessageKind::WorkerExited}) !=
             nullptr ||
         std::ranges::any_of(remains.run->processes, tells_of_it);
}

}  // namespace

MaybeFinding killed_for_memory(const Remains& remains) {
  if (remains.run == nullptr || remains.run->host_usage.empty() || !shows_a_kill(remains))
    return std::nullopt;
  const HostUsage& last = remains.run->host_usage.back();
  const auto is_before_a_kill = [&](const HostUsage& each) {
    return each.oom_kills && each.oom_kills < last.oom_kills &&
           each.time > last.time - threshold::kLongestDying;
  };
  if (std::ranges::none_of(remains.run->host_usage, is_before_a_kill)) return std::nullopt;
  Finding finding = fault(Impact::Fatal, Cause::MemoryPressure, Form::KilledForMemory);
  finding.show(Clue::MemoryLimit, last.memory_limit_bytes.has_value(),
               Bytes{1.0 * last.memory_limit_bytes.value_or(last.memory_bytes.value_or(0))});
  std::pair<std::int64_t, int> largest;
  for (const Process& process : remains.run->processes) {
    for (const ProcessUsage& usage : process.usage)
      largest = std::max(largest, {usage.resident_bytes.value_or(0), process.pid});
  }
  finding.show(Clue::LargestProcess, largest.second, Bytes{1.0 * largest.first});
  finding.advise(Advice::MoreMemory);
  return finding;
}

}  // namespace stoker::rules
