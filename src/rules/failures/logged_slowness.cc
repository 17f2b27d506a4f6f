#include "base/pattern.h"
#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

MaybeFinding logged_cpu_fallback(const Remains& remains) {
  // Only TensorRT and the profiler need these.
  static const Pattern optional_library("nvinfer|cupti");
  const Message* skipped = first_of(remains.log, {MessageKind::GpuSkipped});
  // Helper processes are often denied the GPU on purpose, while the trainer has it.
  if (skipped == nullptr || !remains.log.of(MessageKind::GpuCreated).empty()) return std::nullopt;
  Finding finding = fault_in(*skipped, Impact::Slowdown, Cause::CpuFallback, Form::FoundNoGpu);
  std::vector<std::string> missing;
  for (const Message* message : remains.log.of(MessageKind::LibraryMissing)) {
    if (!optional_library.found_in(message->value("library")))
      add_once(missing, message->value("library"));
  }
  if (!missing.empty())
    finding.show(Clue::MissingLibraries, Values(missing.begin(), missing.end()));
  finding.advise(contains(skipped->text, "cuInit") ? Advice::CheckDriver
                                                   : Advice::InstallCudaLibraries);
  return finding;
}

MaybeFinding placed_on_cpu(const Remains& remains) {
  // Input pipelines, variables' bookkeeping and shapes belong on the CPU.
  static const Pattern heavy(
      R"(^_?(Fused)?(Batch)?MatMul|^(Depthwise)?Conv\dD|^DepthwiseConv|^FusedBatchNorm|^(Max|Avg)Pool|^Einsum$)"
      R"(|^(Resource)?(Sparse)?Apply|^CTCLoss|^(Sparse)?Softmax|^LSTMBlock|^BlockLSTM|^Svd$|^SelfAdjointEig)");
  const Message* first = nullptr;
  std::vector<std::string> operators;
  bool uses_gpu = !remains.log.of(MessageKind::GpuCreated).empty();
  for (const Message* placed : remains.log.of(MessageKind::Placement)) {
    const std::string operation = placed->value("operation");
    const bool on_gpu =
        contains(placed->value("device"), "GPU") || contains(placed->value("device"), "gpu");
    uses_gpu |= on_gpu;
    if (on_gpu || !heavy.found_in(operation.empty() ? file_name(placed->value("node")) : operation))
      continue;
    if (first == nullptr) first = placed;
    if (operators.size() < 2 * threshold::kMostNamed)
      add_once(operators, operation.empty() ? placed->value("node") : operation);
  }
  if (first == nullptr || !uses_gpu) return std::nullopt;
  Finding finding = fault_in(*first, Impact::Suspicion, Cause::OpOnCpu, Form::PlacedOnCpu);
  finding.show(Clue::OperatorsOnCpu, Values(operators.begin(), operators.end()));
  finding.advise(Advice::RemoveCpuDevice);
  return finding;
}

MaybeFinding retracing(const Remains& remains) {
  const Message* message =
      first_of(remains.log, {MessageKind::RecompileLimit, MessageKind::Retracing});
  if (message == nullptr) return std::nullopt;
  Finding finding =
      fault_in(*message, Impact::Suspicion, Cause::Recompilation, Form::CompilerGaveUp);
  if (message->kind == MessageKind::RecompileLimit) {
    finding.advise(Advice::StopRecompiling);
    return finding;
  }
  finding.take_form(Form::KeepsRetracing, message->value("function"));
  finding.show(Clue::WarnsTwice);
  finding.advise(Advice::StopRetracing);
  return finding;
}

MaybeFinding surplus_workers(const Remains& remains) {
  const Message* warning = first_of(remains.log, {MessageKind::TooManyWorkers});
  if (warning == nullptr) return std::nullopt;
  Finding finding = fault_in(*warning, Impact::Note, Cause::TooManyWorkers);
  finding.take_form(Form::MoreWorkersThanCpus, warning->value("workers"), warning->value("cores"));
  finding.advise(Advice::MeasureWorkers);
  return finding;
}

}  // namespace stoker::rules
