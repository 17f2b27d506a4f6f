#include <fmt/core.h>

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/logs/log_rules.h"

namespace stoker::diagnose::logs {

MaybeFinding cpu_fallback(const model::Log& log) {
  using Kind = model::MessageKind;
  // Only TensorRT and the profiler need these.
  static const Pattern optional_library("nvinfer|cupti");
  const model::Message* skipped = first_of(log, {Kind::GpuSkipped});
  // Helper processes are often denied the GPU on purpose, while the trainer has it.
  if (skipped == nullptr || !log.of(Kind::GpuCreated).empty()) return std::nullopt;

  model::Finding finding = finding_from(
      "cpu-fallback", "The framework found no usable GPU, and ran on the CPU", *skipped);
  std::vector<std::string> missing;
  for (const model::Message* message : log.of(Kind::LibraryMissing)) {
    const std::string library = message->value("library");
    if (!optional_library.found_in(library) &&
        std::find(missing.begin(), missing.end(), library) == missing.end())
      missing.push_back(library);
  }
  if (!missing.empty()) finding.evidence.push_back("it could not load " + join(missing, ", "));
  finding.fixes.push_back({contains(skipped->text, "cuInit")
                               ? "Check the driver with nvidia-smi, CUDA_VISIBLE_DEVICES, and that "
                                 "a container was given --gpus."
                               : "Install the CUDA libraries that this build needs: pip install "
                                 "'tensorflow[and-cuda]', or 'jax[cuda12]'."});
  return finding;
}

MaybeFinding placed_on_cpu(const model::Log& log) {
  constexpr std::size_t kMostOperatorsListed = 6;
  // Input pipelines, variables' bookkeeping and shapes belong on the CPU.
  static const Pattern heavy(
      R"(^_?(Fused)?(Batch)?MatMul|^(Depthwise)?Conv\dD|^DepthwiseConv|^FusedBatchNorm|^(Max|Avg)Pool|^Einsum$)"
      R"(|^(Resource)?(Sparse)?Apply|^CTCLoss|^(Sparse)?Softmax|^LSTMBlock|^BlockLSTM|^Svd$|^SelfAdjointEig)");
  const model::Message* first = nullptr;
  std::vector<std::string> operators;
  bool uses_gpu = !log.of(model::MessageKind::GpuCreated).empty();
  for (const model::Message* placed : log.of(model::MessageKind::Placement)) {
    const std::string device = placed->value("device");
    const std::string operation = placed->value("operation");
    const bool on_gpu = contains(device, "GPU") || contains(device, "gpu");
    uses_gpu |= on_gpu;
    if (on_gpu || !heavy.found_in(operation.empty() ? file_name(placed->value("node")) : operation))
      continue;
    if (first == nullptr) first = placed;
    const std::string name = operation.empty() ? placed->value("node") : operation;
    if (operators.size() < kMostOperatorsListed &&
        std::find(operators.begin(), operators.end(), name) == operators.end())
      operators.push_back(name);
  }
  if (first == nullptr || !uses_gpu) return std::nullopt;
  model::Finding finding =
      finding_from("op-on-cpu", "Parts of the model were placed on the CPU", *first);
  finding.evidence.push_back("on the CPU: " + join(operators, ", "));
  finding.fixes.push_back(
      {"Remove any tf.device(\"/cpu:0\") around them, and use types that have GPU kernels, such as "
       "float32."});
  return finding;
}

MaybeFinding retracing(const model::Log& log) {
  using Kind = model::MessageKind;
  if (const model::Message* limit = first_of(log, {Kind::RecompileLimit})) {
    model::Finding finding =
        finding_from("recompilation", "torch.compile recompiled until it gave up", *limit);
    finding.fixes.push_back(
        {"Pad batches to a few fixed shapes, compile with dynamic=True, or pass changing values as "
         "tensors."});
    return finding;
  }
  const model::Message* warning = first_of(log, {Kind::Retracing});
  if (warning == nullptr) return std::nullopt;
  model::Finding finding = finding_from(
      "recompilation", "tf.function keeps retracing " + warning->value("function"), *warning);
  finding.evidence.emplace_back(
      "TensorFlow warns at most twice for a function, however often it retraces");
  finding.fixes.push_back(
      {"Make the tf.function once, outside any loop; pass tensors, not Python values; and give it "
       "an "
       "input_signature or reduce_retracing=True."});
  return finding;
}

}  // namespace stoker::diagnose::logs
