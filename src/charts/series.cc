#include <algorithm>

#include "base/statistics.h"
#include "charts/charts.h"

namespace stoker::charts {
namespace {

using model::HostUsage;
using model::Series;
using Points = std::vector<std::pair<double, double>>;

constexpr std::size_t kMostPoints = 240;

// `value(earlier, later)` for each pair of readings that touches the window.
template <typename Usage, typename Value>
Points points_of(const std::vector<Usage>& readings, Interval window, const Value& value) {
  Points points;
  for (std::size_t i = 1; i < readings.size(); ++i) {
    const Interval time = Interval{readings[i - 1].time, readings[i].time}.within(window);
    const std::optional<double> found = value(readings[i - 1], readings[i]);
    if (found && time.length() > 0)
      points.emplace_back(to_seconds(time.start - window.start + time.length() / 2.0), *found);
  }
  return thinned(points);
}

// How fast a running total grows, per nanosecond times `scale`.
auto growth_of(model::Reading HostUsage::*total, double scale = 1) {
  return [=](const HostUsage& a, const HostUsage& b) -> std::optional<double> {
    if (!(a.*total) || !(b.*total)) return std::nullopt;
    return std::max<double>(ratio(*(b.*total) - *(a.*total), b.time - a.time), 0) * scale;
  };
}

Points device_busy(const Facts& facts) {
  const Interval window = facts.steady.window;
  // Timing events cover some steps only, and a part of a step says little.
  const auto bins =
      facts.trace ? kMostPoints : std::clamp<std::size_t>(facts.steady.steps / 4, 1, kMostPoints);
  const Nanos width = window.length() / static_cast<Nanos>(bins) + 1;
  const IntervalSet idle =
      facts.device->idle.with(facts.device->held_by_collective).with(facts.device->held_by_copy);
  Points points;
  for (Nanos start = window.start; start < window.end; start += width) {
    const Interval time = Interval{start, start + width}.within(window);
    const Nanos timed = facts.device->timed.overlap(time);
    if (timed == 0 || (!facts.trace && to_ms(timed) < facts.step_ms)) continue;
    points.emplace_back(to_seconds(start - window.start + time.length() / 2.0),
                        100 * (1 - ratio(idle.overlap(time), timed)));
  }
  return points;
}

Points gpu_busy(const Facts& facts, const model::Run& run) {
  std::vector<model::GpuUsage> own;
  std::copy_if(run.gpu_usage.begin(), run.gpu_usage.end(), std::back_inserter(own),
               [&](const model::GpuUsage& each) {
                 return facts.machine.gpu && each.gpu == facts.machine.gpu->gpu.index;
               });
  return points_of(own, facts.steady.window, [](const auto&, const model::GpuUsage& b) {
    return std::optional<double>(b.busy_percent);
  });
}

}  // namespace

Points thinned(const Points& points) {
  const std::size_t together = (points.size() + kMostPoints - 1) / kMostPoints;
  Points means;
  for (std::size_t first = 0; first < points.size(); first += together) {
    const std::size_t count = std::min(together, points.size() - first);
    auto& [time, value] = means.emplace_back();
    for (std::size_t i = first; i < first + count; ++i) {
      time += points[i].first / count;
      value += points[i].second / count;
    }
  }
  return means;
}

std::vector<Series> draw_device(const Facts& facts) {
  const Points points = facts.device ? device_busy(facts) : Points{};
  if (points.empty()) return {};
  return {{"Device", "computing", "%", 100, points}};
}

std::vector<Series> draw_load(const Facts& facts, const model::Run& run) {
  const Interval window = facts.steady.window;
  const auto of_host = [&](const auto& value) { return points_of(run.host_usage, window, value); };
  const auto others = [](const HostUsage& a, const HostUsage& b) -> std::optional<double> {
    const auto all = growth_of(&HostUsage::busy_ns)(a, b);
    const auto own = growth_of(&HostUsage::job_cpu_ns)(a, b);
    if (!all || !own || a.allowed_cpus != b.allowed_cpus) return std::nullopt;
    return std::max(*all - *own, 0.0);
  };
  const auto used_memory = [](const HostUsage&, const HostUsage& b) -> std::optional<double> {
    if (!b.memory_bytes || !b.available_bytes) return std::nullopt;
    return b.memory_limit_bytes.value_or(*b.memory_bytes) - *b.available_bytes;
  };
  const std::optional<double> memory = run.host_usage.empty() ? std::nullopt
                                       : run.host_usage.back().memory_limit_bytes
                                           ? run.host_usage.back().memory_limit_bytes
                                           : run.host_usage.back().memory_bytes;

  std::vector<Series> series = {

      {"Device", "busy, by NVML", "%", 100, gpu_busy(facts, run)},
      {"CPU", "this job", "cores", facts.machine.host.cores,
       of_host(growth_of(&HostUsage::job_cpu_ns))},
      {"CPU", "others", "cores", facts.machine.host.cores, of_host(others)},
      {"Host memory", "in use", "B", memory, of_host(used_memory)},
      {"Disk", "read", "B/s", {}, of_host(growth_of(&HostUsage::read_bytes, kSecond))},
      {"Disk", "written", "B/s", {}, of_host(growth_of(&HostUsage::written_bytes, kSecond))}};
  std::erase_if(series, [](const Series& each) { return each.points.empty(); });
  return series;
}

}  // namespace stoker::charts
