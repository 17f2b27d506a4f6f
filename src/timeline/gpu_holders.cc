#include "timeline/gpu_holders.h"

#include <algorithm>

#include "base/statistics.h"
#include "model/thresholds.h"

namespace stoker::timeline {
namespace {

using model::GpuClient;
using model::GpuHolder;

std::optional<double> mean_of(const std::vector<const GpuClient*>& readings,
                              model::Reading GpuClient::*field) {
  std::vector<double> values;
  for (const GpuClient* each : readings) {
    if (each->*field) values.push_back((each->*field).value_or(0));
  }
  return values.empty() ? std::nullopt : std::optional(scatter_of(values).mean);
}

// The reading that was taken before the job could have reached the GPU, if there is one.
const model::GpuUsage* reading_before_job(const model::Run& run, int gpu) {
  const auto first = std::ranges::find(run.gpu_usage, gpu, &model::GpuUsage::gpu);
  if (first == run.gpu_usage.end() || run.attached || run.beginning_skipped) return nullptr;
  const bool is_early = std::ranges::all_of(run.processes, [&](const model::Process& each) {
    const std::vector<const model::Note*> imports = each.notes_on("framework");
    return imports.empty() || imports.front()->time > first->time;
  });
  return is_early ? &*first : nullptr;
}

// Our process came after the job began and before its first pass, with about its own memory.
std::vector<GpuHolder*> candidates_for(const model::Run& run, const model::Process& trainer,
                                       model::GpuSummary& gpu) {
  const model::GpuUsage* before = reading_before_job(run, gpu.gpu.index);
  const model::Note* device = trainer.last_note_on("device");
  const model::Note* memory = trainer.last_note_on("device_memory");
  std::vector<GpuHolder*> timely;
  std::vector<GpuHolder*> alike;
  for (GpuHolder& holder : gpu.holders) {
    const auto first_since = [&](Nanos time) {
      return std::ranges::find_if(run.gpu_clients, [&](const GpuClient& each) {
        return each.pid == holder.pid && each.gpu == gpu.gpu.index && each.time >= time;
      });
    };
    const Nanos came = first_since(0)->time;
    if ((before != nullptr && came <= before->time) ||
        (device != nullptr && came > device->time + threshold::kLongestBetweenGpuReadings))
      continue;
    timely.push_back(&holder);
    if (memory == nullptr) continue;
    const auto reading = first_since(memory->time);
    const auto reserved = memory->integer("reserved");
    if (reserved && reading != run.gpu_clients.end() && reading->bytes >= *reserved &&
        reading->bytes <= *reserved + threshold::kCudaContextBytes)
      alike.push_back(&holder);
  }
  return timely.size() > 1 && !alike.empty() ? alike : timely;
}

// A card that worked before the job came, and still has memory that no listed process holds.
void add_hidden_holder(const model::Run& run, model::GpuSummary& gpu) {
  const model::GpuUsage* before = reading_before_job(run, gpu.gpu.index);
  if (before == nullptr || before->busy_percent < 100 * threshold::kProblem) return;
  const double unlisted_before = before->used_bytes.value_or(0);
  for (const GpuClient& client : run.gpu_clients) {
    if (client.gpu == gpu.gpu.index && client.time == before->time) return;
  }
  double unlisted = gpu.used_bytes.value_or(0);
  for (const GpuHolder& holder : gpu.holders) unlisted -= holder.bytes.value_or(0);
  if (unlisted_before > 0 && unlisted > threshold::kMostly * unlisted_before)
    gpu.holders.push_back({.bytes = std::min(unlisted, unlisted_before), .is_ours = false});
}

}  // namespace

// A pid that matches none of the job's proves nothing, unless another does match.
std::vector<GpuHolder> gpu_holders(const model::Run& run, int gpu, Interval window) {
  std::map<int, std::vector<const GpuClient*>> seen;
  bool pids_match = false;
  for (const GpuClient& client : run.gpu_clients) {
    pids_match |= run.process(client.pid) != nullptr;
    if (client.gpu == gpu && window.contains(client.time)) seen[client.pid].push_back(&client);
  }
  std::vector<GpuHolder> holders;
  for (const auto& [pid, readings] : seen) {
    GpuHolder& holder =
        holders.emplace_back(GpuHolder{pid, "", mean_of(readings, &GpuClient::bytes),
                                       mean_of(readings, &GpuClient::busy_percent)});
    if (pids_match) holder.is_ours = run.process(pid) != nullptr;
    for (const model::Note* note : run.notes_on("gpu_client")) {
      if (note->integer("pid") == pid) holder.name = note->text("name");
    }
  }
  std::ranges::stable_sort(holders, std::greater(), &GpuHolder::bytes);
  return holders;
}

void find_trainer_among_holders(const model::Run& run, const model::Process& trainer,
                                model::GpuSummary& gpu) {
  if (gpu.holders.size() > 1 &&
      std::ranges::count(gpu.holders, trainer.pid, &GpuHolder::pid) == 0) {
    const std::vector<GpuHolder*> candidates = candidates_for(run, trainer, gpu);
    // Other ranks may have contexts here too, so the rest are foreign only to a job of one.
    const auto trainers = std::ranges::count_if(run.processes, [](const model::Process& each) {
      return each.last_note_on("device") != nullptr;
    });
    const model::GpuUsage* before = reading_before_job(run, gpu.gpu.index);
    for (GpuHolder& holder : gpu.holders) {
      const bool was_here_first =
          before != nullptr && std::ranges::any_of(run.gpu_clients, [&](const GpuClient& each) {
            return each.pid == holder.pid && each.time <= before->time;
          });
      if (was_here_first || (candidates.size() == 1 && trainers == 1)) holder.is_ours = false;
    }
    if (candidates.size() == 1)
      *candidates[0] = {trainer.pid, "", candidates[0]->bytes, candidates[0]->busy_percent, true};
  }
  add_hidden_holder(run, gpu);
}

}  // namespace stoker::timeline
