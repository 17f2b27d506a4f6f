// A stand-in for NVIDIA's management library, for machines that have no GPU.
//
// $STAND_IN_GPUS is a folder. Its files gpu0, gpu1... hold "name=value" lines, and a value that is
// left out is "not supported". Each process on the simulated device keeps two numbers in gpuN.PID:
// the seconds of work that it has queued, and when the device will have done them.
#include <nvml.h>
#include <signal.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr double kWindowSeconds = 1.0 / 6;

std::string file_of(nvmlDevice_t device) {
  return std::string(std::getenv("STAND_IN_GPUS")) + "/gpu" +
         std::to_string(reinterpret_cast<std::size_t>(device) - 1);
}

nvmlDevice_t handle_of(std::size_t index) { return reinterpret_cast<nvmlDevice_t>(index + 1); }

std::string text_of(nvmlDevice_t device, const std::string& name) {
  std::ifstream file(file_of(device));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(name + "=")) return line.substr(name.size() + 1);
  }
  return "";
}

unsigned long long number_of(nvmlDevice_t device, const std::string& name) {
  return std::strtoull(text_of(device, name).c_str(), nullptr, 0);
}

template <typename Number>
nvmlReturn_t give(nvmlDevice_t device, const char* name, Number* value) {
  *value = static_cast<Number>(number_of(device, name));
  return text_of(device, name).empty() ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t give(const std::string& text, char* buffer, unsigned size) {
  std::snprintf(buffer, size, "%s", text.c_str());
  return NVML_SUCCESS;
}

// An old driver lacks the newer calls, and a new one has let go of those that they replaced.
bool is_old_driver() { return std::atoi(text_of(handle_of(0), "driver").c_str()) <= 535; }

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Client {
  unsigned pid;
  unsigned long long bytes;
  unsigned busy_percent;
};

// As the real one does, it gives whole percents over its last complete window.
unsigned busy_percent_of(const std::string& path) {
  struct Window {
    double start = 0, busy = 0;
    unsigned percent = 0;
  };
  static std::map<std::string, Window> windows;
  double clock[2] = {};
  std::ifstream(path).read(reinterpret_cast<char*>(clock), sizeof clock);
  const double now = seconds_now();
  const double busy = clock[0] - std::max(clock[1] - now, 0.0);
  Window& window = windows[path];
  if (now - window.start >= kWindowSeconds)
    window = {now, busy,
              static_cast<unsigned>(
                  std::clamp(100 * (busy - window.busy) / (now - window.start) + 0.5, 0.0, 100.0))};
  return window.percent;
}

std::vector<Client> clients_of(nvmlDevice_t device) {
  std::vector<Client> clients;
  const auto foreign_percent = static_cast<unsigned>(number_of(device, "foreign_percent"));
  for (const auto& entry : std::filesystem::directory_iterator(std::getenv("STAND_IN_GPUS"))) {
    const std::string path = entry.path();
    if (!path.starts_with(file_of(device) + ".")) continue;
    const int pid = std::atoi(entry.path().extension().c_str() + 1);
    if (kill(pid, 0) != 0) continue;
    clients.push_back({static_cast<unsigned>(pid + number_of(device, "host_pid_offset")),
                       number_of(device, "own_bytes"),
                       busy_percent_of(path) * (100 - foreign_percent) / 100});
  }
  if (const auto pid = number_of(device, "foreign_pid"))
    clients.push_back(
        {static_cast<unsigned>(pid), number_of(device, "foreign_bytes"), foreign_percent});
  return clients;
}

unsigned total_busy_percent(nvmlDevice_t device) {
  unsigned percent = 0;
  for (const Client& client : clients_of(device)) percent += client.busy_percent;
  return std::min(percent, 100U);
}

template <typename Memory>
nvmlReturn_t give_memory(nvmlDevice_t device, Memory* memory) {
  memory->used = 0;
  for (const Client& client : clients_of(device)) memory->used += client.bytes;
  return give(device, "total_bytes", &memory->total);
}

nvmlReturn_t give_processes(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_t* processes) {
  std::vector<Client> clients = clients_of(device);
  if (number_of(device, "hides_foreign") != 0) clients.pop_back();
  if (std::exchange(*count, clients.size()) < clients.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (const Client& client : clients) *processes++ = {client.pid, client.bytes, ~0U, ~0U};
  return NVML_SUCCESS;
}

}  // namespace

struct nvmlGpmSample_st {
  nvmlDevice_t device;
};

nvmlReturn_t nvmlInit_v2() {
  if (std::getenv("STAND_IN_GPUS") == nullptr) return NVML_ERROR_DRIVER_NOT_LOADED;
  std::this_thread::sleep_for(std::chrono::seconds(number_of(handle_of(0), "hangs_for_seconds")));
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned size) {
  return give(text_of(handle_of(0), "driver"), version, size);
}
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  return give(handle_of(0), "cuda", version);
}
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  for (*count = 0; std::filesystem::exists(file_of(handle_of(*count)));) ++*count;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = handle_of(index);
  return number_of(*device, "lost") != 0 ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned size) {
  return give(text_of(device, "name"), name, size);
}
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
  return give(text_of(device, "uuid"), uuid, size);
}
nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  return give(text_of(device, "bus_id"), pci->busId, sizeof pci->busId);
}
nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
  give(device, "mig", pending);
  return give(device, "mig", current);
}
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  *rates = {total_busy_percent(device), 0};
  return number_of(device, "mig") != 0 ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  return is_old_driver() ? give_memory(device, memory) : NVML_ERROR_DEPRECATED;
}
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  if (is_old_driver()) return NVML_ERROR_FUNCTION_NOT_FOUND;
  return memory->version == nvmlMemory_v2 ? give_memory(device, memory)
                                          : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return give(device, type == NVML_CLOCK_SM ? "mhz" : "", mhz);
}
nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return give(device, type == NVML_CLOCK_SM ? "top_mhz" : "", mhz);
}
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long* reasons) {
  return is_old_driver() ? give(device, "reasons", reasons) : NVML_ERROR_DEPRECATED;
}
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  return is_old_driver() ? NVML_ERROR_FUNCTION_NOT_FOUND : give(device, "reasons", reasons);
}
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* milliwatts) {
  return give(device, "limit_milliwatts", milliwatts);
}
nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned* milliwatts) {
  return give(device, "rated_milliwatts", milliwatts);
}
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return give(device, "milliwatts", milliwatts);
}
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t,
                                      unsigned* celsius) {
  return is_old_driver() ? give(device, "celsius", celsius) : NVML_ERROR_DEPRECATED;
}
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* reading) {
  if (is_old_driver()) return NVML_ERROR_FUNCTION_NOT_FOUND;
  return reading->version == nvmlTemperature_v1 ? give(device, "celsius", &reading->temperature)
                                                : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_v2_t* processes) {
  return is_old_driver() ? give_processes(device, count, processes) : NVML_ERROR_DEPRECATED;
}
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* processes) {
  return is_old_driver() ? NVML_ERROR_FUNCTION_NOT_FOUND : give_processes(device, count, processes);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long) {
  if (number_of(device, "tells_shares") == 0) return NVML_ERROR_NOT_SUPPORTED;
  *count = 0;
  for (const Client& client : clients_of(device)) {
    if (client.busy_percent > 0)
      samples[(*count)++] = {client.pid, static_cast<unsigned long long>(seconds_now() * 1e6),
                             client.busy_percent};
  }
  return *count == 0 ? NVML_ERROR_NOT_FOUND : NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  support->isSupportedDevice = !text_of(device, "sm_percent_when_busy").empty();
  return support->version == NVML_GPM_SUPPORT_VERSION ? NVML_SUCCESS
                                                      : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}
nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  *sample = new nvmlGpmSample_st{};
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  sample->device = device;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  nvmlDevice_t device = request->sample2->device;
  if (request->version != NVML_GPM_METRICS_GET_VERSION || request->sample1->device != device ||
      request->metrics[0].metricId != NVML_GPM_METRIC_SM_UTIL)
    return NVML_ERROR_INVALID_ARGUMENT;
  request->metrics[0].value =
      total_busy_percent(device) / 100.0 * number_of(device, "sm_percent_when_busy");
  return request->metrics[0].nvmlReturn = NVML_SUCCESS;
}
