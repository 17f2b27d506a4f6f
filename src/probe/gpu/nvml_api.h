#pragma once

// The part of NVML's interface that Stoker uses, so that building needs no CUDA.
// tests/stand_ins/nvml/check_header.cpp holds it against NVIDIA's own header.
namespace stoker::probe::nvml {

using Status = int;
using Device = struct OpaqueDevice*;
using GpmSample = struct OpaqueSample*;

constexpr Status kSuccess = 0;
constexpr Status kDriverNotLoaded = 9;
// The record of the `_v3` process list changed its size within this driver.
constexpr int kLastUnsettledDriver = 535;
constexpr unsigned kSmClock = 1;
constexpr unsigned kGpuTemperature = 0;
constexpr unsigned kMigEnabled = 1;
constexpr unsigned kGpmVersion = 1;
constexpr unsigned kSmActivity = 2;
constexpr unsigned kTextBytes = 96;

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

// NVML_STRUCT_VERSION.
template <typename Struct>
constexpr unsigned version_of(unsigned number) {
  return sizeof(Struct) | number << 24;
}

struct MemoryV2 {
  unsigned version;
  unsigned long long total, reserved, free, used;
};

struct Temperature {
  unsigned version;
  unsigned sensor;
  int celsius;
};

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

struct ProcessInfo {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct ProcessSample {
  unsigned pid;
  unsigned long long microseconds;
  unsigned sm, memory, encoder, decoder;
};

struct GpmSupport {
  unsigned version;
  unsigned is_supported;
};

struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  char* names[3];
};

struct GpmMetrics {
  unsigned version;
  unsigned count;
  GpmSample earlier;
  GpmSample later;
  GpmMetric metrics[1024];  // The array has grown with each release, so this leaves room.
};

// Each call's symbol and parameters. The last four serve only drivers that lack their successors.
#define STOKER_NVML_CALLS(CALL)                                                                \
  CALL(nvmlInit_v2)                                                                            \
  CALL(nvmlSystemGetDriverVersion, char*, unsigned)                                            \
  CALL(nvmlSystemGetCudaDriverVersion, int*)                                                   \
  CALL(nvmlDeviceGetCount_v2, unsigned*)                                                       \
  CALL(nvmlDeviceGetHandleByIndex_v2, unsigned, Device*)                                       \
  CALL(nvmlDeviceGetName, Device, char*, unsigned)                                             \
  CALL(nvmlDeviceGetUUID, Device, char*, unsigned)                                             \
  CALL(nvmlDeviceGetPciInfo_v3, Device, PciInfo*)                                              \
  CALL(nvmlDeviceGetMigMode, Device, unsigned*, unsigned*)                                     \
  CALL(nvmlDeviceGetUtilizationRates, Device, Utilization*)                                    \
  CALL(nvmlDeviceGetMemoryInfo_v2, Device, MemoryV2*)                                          \
  CALL(nvmlDeviceGetClockInfo, Device, unsigned, unsigned*)                                    \
  CALL(nvmlDeviceGetMaxClockInfo, Device, unsigned, unsigned*)                                 \
  CALL(nvmlDeviceGetPowerUsage, Device, unsigned*)                                             \
  CALL(nvmlDeviceGetEnforcedPowerLimit, Device, unsigned*)                                     \
  CALL(nvmlDeviceGetPowerManagementDefaultLimit, Device, unsigned*)                            \
  CALL(nvmlDeviceGetCurrentClocksEventReasons, Device, unsigned long long*)                    \
  CALL(nvmlDeviceGetTemperatureV, Device, Temperature*)                                        \
  CALL(nvmlDeviceGetComputeRunningProcesses_v3, Device, unsigned*, ProcessInfo*)               \
  CALL(nvmlDeviceGetProcessUtilization, Device, ProcessSample*, unsigned*, unsigned long long) \
  CALL(nvmlGpmQueryDeviceSupport, Device, GpmSupport*)                                         \
  CALL(nvmlGpmSampleAlloc, GpmSample*)                                                         \
  CALL(nvmlGpmSampleGet, Device, GpmSample)                                                    \
  CALL(nvmlGpmMetricsGet, GpmMetrics*)                                                         \
  CALL(nvmlDeviceGetMemoryInfo, Device, Memory*)                                               \
  CALL(nvmlDeviceGetComputeRunningProcesses_v2, Device, unsigned*, ProcessInfo*)               \
  CALL(nvmlDeviceGetCurrentClocksThrottleReasons, Device, unsigned long long*)                 \
  CALL(nvmlDeviceGetTemperature, Device, unsigned, unsigned*)

// Any of them may be missing from an old driver.
template <typename... Parameters>
struct Call {
  Status (*function)(Parameters...) = nullptr;

  Status status(Parameters... values) const {
    return function == nullptr ? -1 : function(values...);
  }
  bool operator()(Parameters... values) const { return status(values...) == kSuccess; }
};

struct Api {
#define STOKER_NVML_MEMBER(name, ...) Call<__VA_ARGS__> name;
  STOKER_NVML_CALLS(STOKER_NVML_MEMBER)
#undef STOKER_NVML_MEMBER
};

}  // namespace stoker::probe::nvml
