#include "launch/placement/gpu_choice.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/inquiry.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "probe/gpu/gpus.h"

namespace stoker::launch {
namespace {

constexpr Nanos kPatienceForNvml = 20 * kSecond;

// In a child, since the recorder is forked from this process and must start NVML afresh.
std::vector<ListedGpu> list_all_gpus() {
  const Inquiry inquiry([] {
    probe::Gpus gpus;
    probe::GpuReadings readings;
    gpus.read(readings);
    for (std::size_t i = 0; i < readings.usage.size(); ++i) {
      const model::Gpu& gpu = gpus.inventory().gpus[i];
      write_all(STDOUT_FILENO, fmt::format("{},{},{},{}\n", gpu.index, gpu.uuid, gpu.bus_id, readings.usage[i].total_bytes.value_or(0)));
    }
  });
  const std::string answers = inquiry.answers(now() + kPatienceForNvml);
  std::vector<ListedGpu> gpus;
  for (const std::string_view line : split(answers, '\n')) {
    const std::vector<std::string_view> fields = split(line, ',');
    if (fields.size() == 4) gpus.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2]), parse_integer(fields[3]).value_or(0)});
  }
  return gpus;
}

// Where nothing is known of the GPUs, an entry is taken on trust.
std::optional<ListedGpu> find_gpu(std::string_view entry, const std::vector<ListedGpu>& gpus) {
  const std::optional<std::size_t> index = parse_integer<std::size_t>(entry);
  if (!index && !entry.starts_with("GPU-") && !entry.starts_with("MIG-")) return std::nullopt;
  if (gpus.empty() || entry.starts_with("MIG-")) return ListedGpu{std::string(entry)};
  if (index) return *index < gpus.size() ? std::optional(gpus[*index]) : std::nullopt;
  const auto named = std::find_if(gpus.begin(), gpus.end(), [&](const ListedGpu& gpu) { return gpu.uuid.starts_with(entry) || gpu.visible_as == entry; });
  return named == gpus.end() ? std::nullopt : std::optional(ListedGpu{std::string(entry), named->uuid, named->bus_id, named->total_bytes});
}

}  // namespace

std::vector<ListedGpu> list_visible_gpus() {
  std::vector<ListedGpu> all = list_all_gpus();
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return all;
  std::vector<ListedGpu> gpus;
  for (const std::string_view entry : split(visible, ',')) {
    const std::optional<ListedGpu> gpu = find_gpu(trim(entry), all);
    if (!gpu) break;
    gpus.push_back(*gpu);
  }
  return gpus;
}

void choose_gpus(const std::string& list, std::vector<ListedGpu>& gpus, RunOptions& options) {
  if (list == "none") {
    gpus.clear();
    options.environment.insert({{"CUDA_VISIBLE_DEVICES", "-1"}, {"HIP_VISIBLE_DEVICES", "-1"}, {"JAX_PLATFORMS", "cpu"}});
    return;
  }
  std::vector<ListedGpu> chosen;
  std::vector<std::string> names;
  for (const std::string_view entry : split(list, ',')) {
    const std::optional<ListedGpu> gpu = find_gpu(trim(entry), gpus);
    if (!gpu) {
      throw Error(fmt::format("--gpus: \"{}\" is no GPU {}", entry,
                              gpus.empty() ? "; give indices such as 0,2, UUIDs, or none" : fmt::format("of the {} that this job may use", gpus.size())));
    }
    if (std::find(names.begin(), names.end(), gpu->visible_as) != names.end()) throw Error(fmt::format("--gpus: {} is given twice", entry));
    chosen.push_back(*gpu);
    names.push_back(gpu->visible_as);
  }
  gpus = std::move(chosen);
  // CUDA puts the fastest first unless it is told to count as nvidia-smi does.
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) options.environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  options.environment["CUDA_VISIBLE_DEVICES"] = join(names, ",");
}

void cap_gpu_memory(const std::string& size, const std::vector<ListedGpu>& gpus, RunOptions& options) {
  static const Pattern amount(R"((?i)^(\d{1,9}(?:\.\d+)?) ?(%|[MG])(?:i?B)?$)");
  if (size == "grow") {
    options.environment.insert({{"TF_FORCE_GPU_ALLOW_GROWTH", "true"}, {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"}});
    return;
  }
  const auto groups = amount.groups_in(size);
  const std::string unit = groups ? in_capitals(groups->back()) : "";
  const double wanted = groups ? std::stod(std::string(groups->front())) * (unit == "%" ? 0.01 : unit == "G" ? 1 << 30 : 1 << 20) : 0;
  if (wanted <= 0 || (unit == "%") != (wanted <= 1)) throw Error("--gpu-memory: " + size + " is not a size such as 5G or 800M, a share such as 50%, or grow");
  options.hook_options["gpu_memory"] = fmt::format("{}", wanted);

  // TensorFlow takes bytes and JAX a fraction, so one of them needs the GPU's size.
  double total = 0;
  for (const ListedGpu& gpu : gpus) total = total == 0 ? gpu.total_bytes : std::min<double>(total, gpu.total_bytes);
  if (total > 0 && wanted > total) throw Error(fmt::format("--gpu-memory: {} is more than the GPU's {}", size, format_bytes(total)));
  if (wanted > 1 || total > 0) options.hook_options["gpu_memory_bytes"] = std::to_string(std::llround(wanted > 1 ? wanted : wanted * total));
  if (wanted > 1 && total == 0) {
    options.environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false";
    return;
  }
  options.environment["XLA_CLIENT_MEM_FRACTION"] = fmt::format("{:.3g}", wanted > 1 ? wanted / total : wanted);
  if (std::getenv("XLA_PYTHON_CLIENT_MEM_FRACTION") != nullptr) options.environment["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "";
}

}  // namespace stoker::launch
