#include "report/words/sentence.h"
#include "report/words/table.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using model::Gap;

struct GapWords {
  Gap kind;
  std::string_view what;
  std::string_view why;
};

constexpr GapWords kGaps[] = {
    {Gap::ModelOnCpu, "gpu", "the model is on the CPU"},
    {Gap::NoGpus, "gpu", "{}"},
    {Gap::NoTimingEvents, "gpu", "no timing events came from {}"},
    {Gap::Kernels, "gpu kernels", "{add --trace-steps 5|use `stoker run --trace-steps 5`}"},
    {Gap::ShareOfGpu, "this job's share of the GPU",
     "{|it is split by MIG, for which NVML has no utilisation|NVML gave no utilisation for "
     "it|other processes use it too}"},
    {Gap::GpuNotMatched, "gpu load", "NVML's GPUs could not be matched to the job's"},
    {Gap::NoGpuLoad, "gpu load", "{}"},
    {Gap::NoStacks, "source lines", "no Python stack could be read"},
    {Gap::SourceLines, "source lines", "{}"},
    {Gap::NoLoader, "data loading",
     "the loop uses no {DataLoader|tf.data pipeline|loader that Stoker can time|}"},
    {Gap::HostLoad, "host load", "the run was too short, or /proc/stat is unreadable"},
    {Gap::StepsInLog, "steps", "a log does not time them"},
    {Gap::StepsInDump, "steps", "a dump does not time them"},
    {Gap::Steps, "steps", "too few were seen"},
    {Gap::OtherRanks, "other ranks", "the job has {}, and these files show the steps of {}"},
    {Gap::Sharding, "sharding of the data",
     "no DDP, FSDP or ZeRO group shows which ranks are meant to read different data"},
    {Gap::NoDeviceInTrace, "gpu", "the trace has no device activity"},
    {Gap::NoStacksInTrace, "source lines",
     "{this profiler does not record them|the trace was taken without with_stack=True}"},
    {Gap::NoWorkersInTrace, "workers and host load",
     "a trace does not show them; `stoker run` does"},
    {Gap::Stragglers, "stragglers", "the traces do not hold the same collectives"},
    {Gap::OperatorTimes, "the model's operators",
     "{|their times are only estimated; }{only `stoker run` of this version looks inside the "
     "model|the run ended before its tenth backward pass|--no-operators was given|add --operators "
     "to time them|another profiler is in use|there are too many to profile|the profiler failed}"},
    {Gap::SurveySkipped, "the model's operators", "{}"},
    {Gap::OperatorsOfFramework, "the model's operators",
     "outside PyTorch, only padding and precision are examined"},
    {Gap::Padding, "padding", "no batch was seen in the host's memory"},
    {Gap::Peak, "precision, and the share of the peak", "the table of GPUs lacks this one[, {}]"},
};
static_assert(has_each_once(kGaps));

}  // namespace

Missing describe(const model::Observation<Gap>& gap) {
  const GapWords& words = row_for(gap.kind, kGaps);
  return {std::string(words.what), fill(words.why, gap.values)};
}

}  // namespace stoker::report
