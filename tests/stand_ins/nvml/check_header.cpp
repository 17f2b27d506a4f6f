// Fails to compile unless Stoker's own declarations of NVML agree with NVIDIA's header.
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "model/evidence/gpu.h"
#include "probe/gpu/nvml_api.h"

namespace stoker::probe::nvml {
namespace {

#define SAME_FIELD(Ours, ours, Theirs, theirs)                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

SAME_FIELD(Utilization, gpu, nvmlUtilization_t, gpu);
SAME_FIELD(Memory, total, nvmlMemory_t, total);
SAME_FIELD(Memory, used, nvmlMemory_t, used);
SAME_FIELD(MemoryV2, total, nvmlMemory_v2_t, total);
SAME_FIELD(MemoryV2, used, nvmlMemory_v2_t, used);
SAME_FIELD(Temperature, sensor, nvmlTemperature_t, sensorType);
SAME_FIELD(Temperature, celsius, nvmlTemperature_t, temperature);
static_assert(version_of<MemoryV2>(2) == nvmlMemory_v2);
static_assert(version_of<Temperature>(1) == nvmlTemperature_v1);
SAME_FIELD(PciInfo, bus_id, nvmlPciInfo_t, busId);
SAME_FIELD(ProcessInfo, pid, nvmlProcessInfo_v2_t, pid);
SAME_FIELD(ProcessInfo, bytes, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME_FIELD(ProcessSample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_FIELD(ProcessSample, microseconds, nvmlProcessUtilizationSample_t, timeStamp);
SAME_FIELD(ProcessSample, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_FIELD(GpmSupport, version, nvmlGpmSupport_t, version);
SAME_FIELD(GpmSupport, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SAME_FIELD(GpmMetric, id, nvmlGpmMetric_t, metricId);
SAME_FIELD(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_FIELD(GpmMetric, value, nvmlGpmMetric_t, value);
SAME_FIELD(GpmMetrics, count, nvmlGpmMetricsGet_t, numMetrics);
static_assert(offsetof(GpmMetrics, earlier) == offsetof(nvmlGpmMetricsGet_t, sample1));
static_assert(offsetof(GpmMetrics, later) == offsetof(nvmlGpmMetricsGet_t, sample2));
static_assert(offsetof(GpmMetrics, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
static_assert(sizeof(GpmMetric) == sizeof(nvmlGpmMetric_t));

static_assert(kSuccess == NVML_SUCCESS && kDriverNotLoaded == NVML_ERROR_DRIVER_NOT_LOADED);
static_assert(kSmClock == NVML_CLOCK_SM && kGpuTemperature == NVML_TEMPERATURE_GPU);
static_assert(kMigEnabled == NVML_DEVICE_MIG_ENABLE && kSmActivity == NVML_GPM_METRIC_SM_UTIL);
static_assert(kGpmVersion == NVML_GPM_SUPPORT_VERSION);
static_assert(kGpmVersion == NVML_GPM_METRICS_GET_VERSION);
static_assert(kTextBytes >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(kTextBytes >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(model::kPowerCap == nvmlClocksEventReasonSwPowerCap);
static_assert(model::kHardwareSlowdown == nvmlClocksThrottleReasonHwSlowdown);
static_assert(model::kTooHot ==
              (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown));
static_assert(model::kPowerBrake == nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

// Parameters agree in size, and so does whatever they point to.
template <typename Ours, typename Theirs>
constexpr bool agrees() {
  using Target = std::remove_pointer_t<Ours>;
  if constexpr (std::is_same_v<Target, GpmMetrics>) {
    return sizeof(GpmMetrics) >= sizeof(std::remove_pointer_t<Theirs>);
  } else if constexpr (std::is_pointer_v<Ours> && !std::is_same_v<Ours, Device> &&
                       !std::is_same_v<Ours, GpmSample>) {
    return std::is_pointer_v<Theirs> && agrees<Target, std::remove_pointer_t<Theirs>>();
  } else {
    constexpr std::size_t kOurSize =
        sizeof(std::conditional_t<std::is_pointer_v<Ours>, void*, Ours>);
    return kOurSize == sizeof(std::conditional_t<std::is_pointer_v<Theirs>, void*, Theirs>) &&
           std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
  }
}

template <typename... Ours, typename... Theirs>
constexpr bool same_call(Call<Ours...>, nvmlReturn_t (*)(Theirs...)) {
  return (agrees<Ours, Theirs>() && ...);
}

#define SAME_CALL(name, ...) \
  static_assert(same_call(Call<__VA_ARGS__>{}, static_cast<decltype(&::name)>(nullptr)), #name);
STOKER_NVML_CALLS(SAME_CALL)

}  // namespace
}  // namespace stoker::probe::nvml
