#include "timeline/operators/peaks.h"

#include "base/pattern.h"

namespace stoker::timeline {
namespace {

// In TFLOP/s without sparsity, and GB/s. docs/model.md gives the sources.
struct Rates {
  const char* name;
  double float64, float32, tf32, float16, bfloat16, bytes;
};

constexpr Rates kGpus[] = {
    {R"(\bB200)", 37, 75, 1125, 2250, 2250, 7700},
    {R"(\bH200$)", 67, 67, 495, 989, 989, 4800},
    {R"(\bH100 PCIe)", 51, 51, 378, 756, 756, 2000},
    {R"(\bH100( 80GB HBM3|.SXM)|\bH800$)", 67, 67, 495, 989, 989, 3350},
    {R"(\bA100.*80GB PCIe)", 19.5, 19.5, 156, 312, 312, 1940},
    {R"(\bA100.*80GB)", 19.5, 19.5, 156, 312, 312, 2039},
    {R"(\bA100\b)", 19.5, 19.5, 156, 312, 312, 1555},
    {R"(\bL40S)", 1.4, 91.6, 183, 362, 362, 864},
    {R"(\bL4$)", 0.5, 30.3, 60, 121, 121, 300},
    {R"(\bA40$)", 0.6, 37.4, 74.8, 149.7, 149.7, 696},
    {R"(\bA10$)", 1, 31.2, 62.5, 125, 125, 600},
    {R"(\bV100-(SXM|DGXS))", 7.8, 15.7, 0, 125, 0, 900},
    {R"(\bV100-PCIE)", 7, 14, 0, 112, 0, 900},
    {R"(\bT4$)", 0.25, 8.1, 0, 65, 0, 300},
    {R"(\bP100-PCIE-16)", 4.7, 9.3, 0, 0, 0, 732},
    {R"(\bRTX 4090$)", 1.3, 82.6, 82.6, 165.2, 165.2, 1008},
    {R"(\bRTX 3090$)", 0.56, 35.6, 35.6, 71, 71, 936},
};

}  // namespace

std::optional<model::Peak> peak_of_gpu(std::string_view name) {
  constexpr double kTera = 1e12;
  // A slice has some part of the card, which its name does not tell in FLOPs.
  if (name.find("MIG") != std::string_view::npos) return std::nullopt;
  for (const Rates& gpu : kGpus) {
    if (Pattern(gpu.name).found_in(name))
      return model::Peak{std::string(name), gpu.float64 * kTera, gpu.float32 * kTera,
                         gpu.tf32 * kTera,  gpu.float16 * kTera, gpu.bfloat16 * kTera,
                         gpu.bytes * 1e9};
  }
  return std::nullopt;
}

}  // namespace stoker::timeline
