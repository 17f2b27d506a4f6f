#include "probe/gpu/gpus.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace stoker::probe {
namespace {

using model::Reading;

constexpr unsigned kMostGpus = 256;
constexpr unsigned kMostClients = 1024;

Reading reading_if(bool was_read, unsigned long long value, unsigned long long largest) {
  return was_read && value <= largest ? Reading(value) : std::nullopt;
}

Reading as_bytes(unsigned long long value) { return reading_if(true, value, 1ULL << 50); }

template <typename Call, typename... Arguments>
Reading number_from(const Call& call, Arguments... arguments) {
  unsigned value = 0;
  const bool was_read = call(arguments..., &value);
  return reading_if(was_read, value, 1U << 30);
}

template <typename Call, typename... Arguments>
std::string text_from(const Call& call, Arguments... arguments) {
  std::array<char, nvml::kTextBytes + 1> text{};
  return call(arguments..., text.data(), nvml::kTextBytes) ? text.data() : "";
}

}  // namespace

Gpus::Gpus() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    inventory_.problem = "no NVIDIA driver";
    return;
  }
#define STOKER_NVML_LOAD(name, ...) \
  api_.name.function = reinterpret_cast<decltype(api_.name.function)>(dlsym(library, #name));
  STOKER_NVML_CALLS(STOKER_NVML_LOAD)
#undef STOKER_NVML_LOAD

  if (const nvml::Status status = api_.nvmlInit_v2.status(); status != nvml::kSuccess) {
    inventory_.problem =
        status == nvml::kDriverNotLoaded
            ? "the NVIDIA driver is not loaded"
            : fmt::format("NVML does not start (error {}); try nvidia-smi", status);
    return;
  }
  inventory_.driver = text_from(api_.nvmlSystemGetDriverVersion);
  api_.nvmlSystemGetCudaDriverVersion(&inventory_.cuda_version);
  const auto count =
      std::min<std::int64_t>(number_from(api_.nvmlDeviceGetCount_v2).value_or(0), kMostGpus);
  for (unsigned index = 0; index < count; ++index) add(index);
  if (count == 0) inventory_.problem = "the NVIDIA driver shows no GPU";
}

void Gpus::add(unsigned index) {
  Handle handle;
  if (!api_.nvmlDeviceGetHandleByIndex_v2(index, &handle.device)) {
    inventory_.problem = fmt::format("GPU {} cannot be reached", index);
    return;
  }
  nvml::PciInfo pci{};
  api_.nvmlDeviceGetPciInfo_v3(handle.device, &pci);
  unsigned mig = 0;
  unsigned pending = 0;
  api_.nvmlDeviceGetMigMode(handle.device, &mig, &pending);
  nvml::GpmSupport gpm{nvml::kGpmVersion, 0};
  if (api_.nvmlGpmQueryDeviceSupport(handle.device, &gpm) && gpm.is_supported != 0) {
    for (nvml::GpmSample& sample : handle.samples) api_.nvmlGpmSampleAlloc(&sample);
  }
  pci.bus_id[sizeof pci.bus_id - 1] = '\0';
  inventory_.gpus.push_back(
      {static_cast<int>(index), text_from(api_.nvmlDeviceGetUUID, handle.device),
       text_from(api_.nvmlDeviceGetName, handle.device), pci.bus_id, mig == nvml::kMigEnabled});
  handles_.push_back(handle);
}

Reading Gpus::sm_percent(Handle& handle) const {
  auto& [earlier, later] = handle.samples;
  if (earlier == nullptr || later == nullptr) return std::nullopt;
  std::swap(earlier, later);
  const bool had_sample = handle.has_sample;
  handle.has_sample = api_.nvmlGpmSampleGet(handle.device, later);
  if (!had_sample || !handle.has_sample) return std::nullopt;
  const auto request = std::make_unique<nvml::GpmMetrics>(
      nvml::GpmMetrics{nvml::kGpmVersion, 1, earlier, later, {{nvml::kSmActivity}}});
  const nvml::GpmMetric& metric = request->metrics[0];
  const bool is_valid = api_.nvmlGpmMetricsGet(request.get()) && metric.status == nvml::kSuccess &&
                        metric.value >= 0 && metric.value <= 100;
  return is_valid ? Reading(std::llround(metric.value)) : std::nullopt;
}

std::optional<nvml::Memory> Gpus::memory_of(nvml::Device device) const {
  nvml::MemoryV2 current{nvml::version_of<nvml::MemoryV2>(2)};
  nvml::Memory memory{};
  if (api_.nvmlDeviceGetMemoryInfo_v2(device, &current)) {
    memory = {current.total, current.free, current.used};
  } else if (!api_.nvmlDeviceGetMemoryInfo(device, &memory)) {
    return std::nullopt;
  }
  return memory.total > 0 ? std::optional(memory) : std::nullopt;
}

Reading Gpus::celsius_of(nvml::Device device) const {
  nvml::Temperature reading{nvml::version_of<nvml::Temperature>(1), nvml::kGpuTemperature};
  if (api_.nvmlDeviceGetTemperatureV(device, &reading)) return std::max(reading.celsius, 0);
  return number_from(api_.nvmlDeviceGetTemperature, device, nvml::kGpuTemperature);
}

model::GpuUsage Gpus::usage_of(Handle& handle) {
  const nvml::Device device = handle.device;
  nvml::Utilization busy{};
  const std::optional<nvml::Memory> memory = memory_of(device);
  unsigned long long reasons = 0;
  const bool has_busy = api_.nvmlDeviceGetUtilizationRates(device, &busy);
  const bool has_reasons = api_.nvmlDeviceGetCurrentClocksEventReasons(device, &reasons) ||
                           api_.nvmlDeviceGetCurrentClocksThrottleReasons(device, &reasons);
  return {.time = now(),
          .busy_percent = reading_if(has_busy, busy.gpu, 100),
          .sm_percent = sm_percent(handle),
          .used_bytes = memory ? as_bytes(memory->used) : std::nullopt,
          .total_bytes = memory ? as_bytes(memory->total) : std::nullopt,
          .clock_mhz = number_from(api_.nvmlDeviceGetClockInfo, device, nvml::kSmClock),
          .top_clock_mhz = number_from(api_.nvmlDeviceGetMaxClockInfo, device, nvml::kSmClock),
          .slowdown_reasons = reading_if(has_reasons, reasons, 1ULL << 32),
          .power_mw = number_from(api_.nvmlDeviceGetPowerUsage, device),
          .power_limit_mw = number_from(api_.nvmlDeviceGetEnforcedPowerLimit, device),
          .celsius = celsius_of(device),
          .rated_power_mw = number_from(api_.nvmlDeviceGetPowerManagementDefaultLimit, device)};
}

std::vector<nvml::ProcessInfo> Gpus::processes_on(const Handle& handle) const {
  std::vector<nvml::ProcessInfo> processes(kMostClients);
  unsigned count = kMostClients;
  const auto& list = std::atoi(inventory_.driver.c_str()) > nvml::kLastUnsettledDriver
                         ? api_.nvmlDeviceGetComputeRunningProcesses_v3
                         : api_.nvmlDeviceGetComputeRunningProcesses_v2;
  const bool was_read = list(handle.device, &count, processes.data());
  processes.resize(was_read ? std::min(count, kMostClients) : 0);
  return processes;
}

// A process that ran no kernel since the last call has no sample.
std::optional<std::map<unsigned, double>> Gpus::busy_by_process(Handle& handle) const {
  std::vector<nvml::ProcessSample> samples(kMostClients);
  unsigned count = kMostClients;
  if (!api_.nvmlDeviceGetProcessUtilization(handle.device, samples.data(), &count,
                                            handle.last_seen_us))
    return std::nullopt;
  samples.resize(std::min(count, kMostClients));
  std::map<unsigned, double> busy;
  std::map<unsigned, int> counts;
  for (const nvml::ProcessSample& sample : samples) {
    if (sample.sm > 100 || sample.microseconds == 0) continue;
    busy[sample.pid] += (sample.sm - busy[sample.pid]) / ++counts[sample.pid];
    handle.last_seen_us = std::max(handle.last_seen_us, sample.microseconds);
  }
  return busy;
}

void Gpus::read(GpuReadings& readings) {
  for (std::size_t i = 0; i < handles_.size(); ++i) {
    model::GpuUsage& usage = readings.usage.emplace_back(usage_of(handles_[i]));
    usage.gpu = inventory_.gpus[i].index;
    const std::vector<nvml::ProcessInfo> processes = processes_on(handles_[i]);
    auto busy = processes.size() > 1 ? busy_by_process(handles_[i]) : std::nullopt;
    for (const nvml::ProcessInfo& process : processes) {
      readings.clients.push_back(
          {usage.time, usage.gpu, static_cast<int>(process.pid), as_bytes(process.bytes),
           busy ? Reading(std::llround((*busy)[process.pid])) : std::nullopt});
    }
  }
}

}  // namespace stoker::probe
