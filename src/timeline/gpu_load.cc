#include "timeline/gpu_load.h"

#include <algorithm>

#include "timeline/gpu_holders.h"

namespace stoker::timeline {
namespace {

using model::GpuSummary;
using model::GpuUsage;

class Mean {
 public:
  void add(model::Reading value) {
    sum_ += value.value_or(0);
    count_ += value.has_value();
  }
  std::optional<double> value(double scale = 1) const {
    return count_ == 0 ? std::nullopt : std::optional(sum_ / count_ * scale);
  }

 private:
  double sum_ = 0;
  int count_ = 0;
};

void average_usage(const model::Run& run, Interval window, GpuSummary& summary) {
  std::vector<const GpuUsage*> readings;
  for (const GpuUsage& usage : run.gpu_usage) {
    if (usage.gpu == summary.gpu.index && window.contains(usage.time)) readings.push_back(&usage);
  }
  const auto mean = [&](model::Reading GpuUsage::*field, double scale = 1) {
    Mean all;
    for (const GpuUsage* usage : readings) all.add(usage->*field);
    return all.value(scale);
  };
  summary.busy_percent = mean(&GpuUsage::busy_percent);
  summary.sm_percent = mean(&GpuUsage::sm_percent);
  summary.used_bytes = mean(&GpuUsage::used_bytes);
  summary.total_bytes = mean(&GpuUsage::total_bytes);
  summary.clock_mhz = mean(&GpuUsage::clock_mhz);
  summary.top_clock_mhz = mean(&GpuUsage::top_clock_mhz);
  summary.watts = mean(&GpuUsage::power_mw, 1e-3);
  summary.celsius = mean(&GpuUsage::celsius);
  for (const GpuUsage* usage : readings) {
    if (std::string why = why_throttled(*usage); !why.empty()) {
      summary.throttled_share += 1.0 / readings.size();
      summary.throttled_by = std::move(why);
      summary.is_throttled_by_setting = is_held_by_setting(*usage);
    }
    if (shows_sound_clock(*usage)) summary.sound_clock_share += 1.0 / readings.size();
  }
}

model::Sharing sharing_of(const GpuSummary& summary, int pid) {
  if (summary.gpu.has_mig) return model::Sharing::Mig;
  if (!summary.busy_percent) return model::Sharing::NoReading;
  const auto may_run = [&](const model::GpuHolder& each) {
    return each.pid != pid && each.busy_percent.value_or(100) >= 1;
  };
  const bool is_listed = std::any_of(summary.holders.begin(), summary.holders.end(),
                                     [&](const auto& each) { return each.pid == pid; });
  const auto others = std::count_if(summary.holders.begin(), summary.holders.end(), may_run);
  const bool hides_one = std::ranges::count(summary.holders, 0, &model::GpuHolder::pid) > 0;
  return hides_one || others > (is_listed ? 0 : 1) ? model::Sharing::OtherProcesses
                                                   : model::Sharing::None;
}

}  // namespace

std::vector<GpuSummary> gpu_loads(const model::Run& run, Interval window) {
  std::vector<GpuSummary> summaries;
  for (const model::Note* note : run.notes_on("gpu")) {
    GpuSummary& summary = summaries.emplace_back(
        GpuSummary{{static_cast<int>(note->integer("index").value_or(0)), note->text("uuid"),
                    note->text("name"), "", note->integer("mig") == 1}});
    average_usage(run, window, summary);
    summary.holders = gpu_holders(run, summary.gpu.index, window);
  }
  return summaries;
}

std::optional<GpuSummary> gpu_of(const model::Run& run, const model::Process& trainer,
                                 Interval window) {
  // A reading speaks of up to a second before it.
  window.start += std::min(kSecond, window.length() / 3);
  std::vector<GpuSummary> all = gpu_loads(run, window);
  const model::Note* device = trainer.last_note_on("device");
  const std::string uuid = device == nullptr ? "" : device->text("uuid");

  // CUDA and NVML number GPUs differently, so an index is never trusted.
  auto own = std::find_if(all.begin(), all.end(), [&](const GpuSummary& each) {
    return !uuid.empty() && each.gpu.uuid.ends_with(uuid);
  });
  if (own == all.end()) {
    const auto held = [&](const GpuSummary& each) {
      const auto holder = std::find_if(each.holders.begin(), each.holders.end(),
                                       [&](const auto& one) { return one.pid == trainer.pid; });
      return holder == each.holders.end() ? -1 : holder->bytes.value_or(0);
    };
    own = std::max_element(all.begin(), all.end(),
                           [&](const auto& a, const auto& b) { return held(a) < held(b); });
    if (own == all.end() || (held(*own) < 0 && (all.size() > 1 || device == nullptr)))
      return std::nullopt;
  }
  find_trainer_among_holders(run, trainer, *own);
  own->sharing = sharing_of(*own, trainer.pid);
  return std::move(*own);
}

std::string why_no_gpus(const model::Run& run) {
  if (!run.notes_on("gpu").empty()) return "";
  const std::vector<const model::Note*> problems = run.notes_on("gpu_problem");
  return problems.empty() ? "NVML did not answer" : problems.front()->text("why");
}

}  // namespace stoker::timeline
