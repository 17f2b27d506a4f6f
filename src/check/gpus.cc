#include <fmt/core.h>

#include "base/units.h"
#include "check/check.h"
#include "probe/processes.h"
#include "report/words/words.h"

namespace stoker::check {

Checks check_gpus(const std::optional<probe::GpuInventory>& inventory,
                  const probe::GpuReadings& readings) {
  using model::Fitness;
  constexpr double kLargeShareHeld = 0.1;
  if (!inventory)
    return {{"gpu", Fitness::Unknown, "the NVIDIA driver did not answer in time",
             "Try nvidia-smi. Persistence mode makes the driver start at once."}};
  Checks checks;
  if (!inventory->problem.empty())
    checks.push_back(
        {"gpu", inventory->problem == "no NVIDIA driver" ? Fitness::Warning : Fitness::Problem,
         inventory->problem});

  for (const model::Gpu& gpu : inventory->gpus) {
    model::GpuUsage usage;
    for (const model::GpuUsage& each : readings.usage) usage = each.gpu == gpu.index ? each : usage;
    model::GpuSummary summary{gpu, {}, usage.busy_percent, {}, usage.used_bytes, usage.total_bytes};
    model::Check check{"gpu", Fitness::Ok,
                       fmt::format("{}: {}", gpu.index, report::describe(summary))};
    bool is_taken =
        usage.used_bytes.value_or(0) > kLargeShareHeld * usage.total_bytes.value_or(0) ||
        usage.busy_percent > 10;
    for (const model::GpuClient& client : readings.clients) {
      if (client.gpu != gpu.index || client.time != usage.time) continue;
      check.text += "; " + report::describe(model::clue_on(
                               {client.pid, probe::describe_process(client.pid), client.bytes}));
      is_taken |= !usage.total_bytes;
    }
    if (is_taken) {
      check.fitness = Fitness::Warning;
      check.fix = "It is in use: choose a free one with `stoker run --gpus`.";
    }
    if (const std::string why = why_throttled(usage); !why.empty()) {
      check = {"gpu", Fitness::Problem, fmt::format("{}; slowed down by {}", check.text, why),
               is_held_by_setting(usage)
                   ? "Have it reset: nvidia-smi -rgc, and -pl for the power limit."
                   : "Have its cooling and power checked."};
    }
    checks.push_back(std::move(check));
  }
  return checks;
}

}  // namespace stoker::check
