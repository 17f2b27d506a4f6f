#include "timeline/host_load.h"

#include <algorithm>
#include <span>

#include "base/statistics.h"

namespace stoker::timeline {
namespace {

// The readings inside `window`, or the two around it if it is too short to hold two.
template <typename Usage>
std::span<const Usage> readings_for(const std::vector<Usage>& all, Interval window) {
  auto first = std::partition_point(all.begin(), all.end(),
                                    [&](const Usage& each) { return each.time < window.start; });
  auto last = std::partition_point(first, all.end(),
                                   [&](const Usage& each) { return each.time <= window.end; });
  if (last - first < 2 && first != all.begin()) --first;
  if (last - first < 2 && last != all.end()) ++last;
  return {first, last};
}

// How fast a running total grew, per nanosecond.
template <typename Usage>
std::optional<double> rate(std::span<const Usage> readings, model::Reading Usage::*total,
                           double scale = 1) {
  if (readings.size() < 2) return std::nullopt;
  const Usage& first = readings.front();
  const Usage& last = readings.back();
  if (!(first.*total) || !(last.*total) || last.time <= first.time) return std::nullopt;
  return std::max<double>(*(last.*total) - *(first.*total), 0) / (last.time - first.time) * scale;
}

}  // namespace

model::HostSummary host_load(const model::Run& run, Interval window) {
  using model::HostUsage;
  std::span<const HostUsage> readings = readings_for(run.host_usage, window);
  if (readings.empty()) return {};
  // Busy time is summed over the allowed CPUs, so it compares only while those stay the same.
  const HostUsage& middle = readings[readings.size() / 2];
  while (readings.front().allowed_cpus != middle.allowed_cpus) readings = readings.subspan(1);
  while (readings.back().allowed_cpus != middle.allowed_cpus)
    readings = readings.first(readings.size() - 1);

  model::HostSummary host{
      .cores = middle.allowed_cpus,
      .job_cores = rate(readings, &HostUsage::job_cpu_ns),
      .throttled_share = rate(readings, &HostUsage::throttled_ns),
      .swapped_in_bytes_per_s = rate(readings, &HostUsage::swapped_in_bytes, kSecond),
      .available_bytes = readings.back().available_bytes,
      .read_bytes_per_s = rate(readings, &HostUsage::read_bytes, kSecond),
      .written_bytes_per_s = rate(readings, &HostUsage::written_bytes, kSecond)};
  if (host.cores && middle.quota_millicores) {
    host.cores = std::min(*host.cores, *middle.quota_millicores / 1000.0);
  }
  const auto busy = rate(readings, &HostUsage::busy_ns);
  // A machine that nearly idles loses a large share of very little.
  if (const auto stolen = rate(readings, &HostUsage::stolen_ns); stolen && busy)
    host.stolen_share = *stolen / std::max(*stolen + *busy, 1.0);
  if (busy && host.job_cores) {
    host.other_cores = std::max(*busy - *host.job_cores, 0.0);
    const auto busy_anywhere = rate(readings, &HostUsage::machine_busy_ns);
    if (busy_anywhere && middle.possible_cpus && middle.allowed_cpus)
      host.idle_cores_outside =
          std::max(*middle.possible_cpus - *middle.allowed_cpus - (*busy_anywhere - *busy), 0.0);
  }
  return host;
}

std::optional<double> reading_rate(const model::Process& process, Interval window) {
  const std::span<const model::ProcessUsage> readings = readings_for(process.usage, window);
  // Mapped files are read without a call.
  return std::max(rate(readings, &model::ProcessUsage::requested_bytes, kSecond),
                  rate(readings, &model::ProcessUsage::read_bytes, kSecond));
}

model::ProcessSummary process_load(const model::Process& process, std::string role,
                                   Interval window) {
  using model::ProcessUsage;
  const std::span<const ProcessUsage> readings = readings_for(process.usage, window);
  return {.pid = process.pid,
          .role = std::move(role),
          .cores = rate(readings, &ProcessUsage::cpu_ns),
          .cpu_wait_share = rate(readings, &ProcessUsage::cpu_wait_ns),
          .resident_bytes = readings.empty() ? std::nullopt : readings.back().resident_bytes,
          .read_bytes_per_s = rate(readings, &ProcessUsage::read_bytes, kSecond),
          .written_bytes_per_s = rate(readings, &ProcessUsage::written_bytes, kSecond)};
}

int busy_threads_of(const model::Process& process, Interval window) {
  std::vector<std::int64_t> counts;
  for (const model::ProcessUsage& usage : process.usage) {
    if (usage.busy_threads && window.contains(usage.time)) counts.push_back(*usage.busy_threads);
  }
  return static_cast<int>(median(std::move(counts)));
}

}  // namespace stoker::timeline
