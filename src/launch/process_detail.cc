#include "launch/process_detail.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/file.h"
#include "probe/procfs.h"
#include "probe/storage.h"

namespace stoker::launch {
namespace {

constexpr double kBusyThread = 0.1;
constexpr Nanos kPausePerThreadCount = 500;
constexpr Nanos kPausePerPageCount = 1000;
constexpr Nanos kBurst = kSecond;
constexpr Nanos kBurstForCopies = 100 * kSecond;
constexpr std::int64_t kFaultsWorthACount = 16 << 20;
// Counting a huge process's pages can hold up its own page faults.
constexpr std::int64_t kLargestProcessCounted = std::int64_t{16} << 30;

// A process waits its turn for longer than all of them do, so that none takes every turn.
template <typename Work>
void within_budget(Nanos pause_per_cost, Nanos burst, Nanos& shared, Nanos& own, const Work& work) {
  const Nanos start = now();
  if (start < shared || start < own) return;
  const Nanos cpu_before = now(CLOCK_THREAD_CPUTIME_ID);
  work();
  const Nanos pause = (now(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * pause_per_cost;
  shared = std::max(shared, start - burst) + pause;
  own = start + 2 * pause;
}

}  // namespace

void ProcessDetail::look_at(const model::Sample& sample, model::Process& process) {
  if (sample.state != model::ThreadState::WaitingForDisk || !std::has_single_bit(++waits_seen_))
    return;
  const std::string path = probe::file_awaited_by(process.pid, sample.thread);
  const std::string mounts =
      read_file(probe::process_folder("", process.pid) + "/mountinfo").value_or("");
  if (const auto mount = path.starts_with('/') ? probe::mount_of(mounts, path) : std::nullopt) {
    process.notes.push_back(
        {sample.time, "storage", {{"path", path}, {"mount", mount->point}, {"type", mount->type}}});
  }
}

void ProcessDetail::count_busy_threads(model::ProcessUsage& usage, int pid) {
  const std::map<int, Nanos> before = std::exchange(demand_, probe::read_thread_demand("", pid));
  const Nanos interval = usage.time - std::exchange(demand_read_, usage.time);
  if (before.empty()) return;
  usage.busy_threads = std::count_if(demand_.begin(), demand_.end(), [&](const auto& thread) {
    return thread.second - (before.contains(thread.first) ? before.at(thread.first) : 0) >
           kBusyThread * interval;
  });
}

void ProcessDetail::add_to(model::ProcessUsage& usage, int pid, bool is_worker,
                           DetailBudget& budget) {
  probe::read_memory_kinds("", pid, usage);
  within_budget(kPausePerThreadCount, kBurst, budget.next_threads, next_threads_,
                [&] { count_busy_threads(usage, pid); });
  if (usage.resident_bytes >= kLargestProcessCounted) return;
  const auto count_pages = [&] {
    probe::read_memory_detail("", pid, usage);
    faulted_when_counted_ = usage.faulted_bytes.value_or(0);
  };
  within_budget(kPausePerPageCount, kBurst, budget.next_memory, next_memory_, count_pages);
  if (is_worker && budget.followed_worker == 0) budget.followed_worker = pid;
  // Only counting shows the pages that a worker has copied, and each of those took a fault.
  if (Nanos at_once = 0;
      budget.followed_worker == pid &&
      usage.faulted_bytes >
          faulted_when_counted_ + std::max(faulted_when_counted_ / 3, kFaultsWorthACount))
    within_budget(kPausePerPageCount, kBurstForCopies, budget.next_copies, at_once, count_pages);
}

}  // namespace stoker::launch
