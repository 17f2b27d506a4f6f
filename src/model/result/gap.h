#pragma once

namespace stoker::model {

// Something that was not measured. Its words are in report/words/gaps.cc.
enum class Gap {
  ModelOnCpu,
  NoGpus,
  NoTimingEvents,
  Kernels,
  ShareOfGpu,
  GpuNotMatched,
  NoGpuLoad,
  NoStacks,
  SourceLines,
  NoLoader,
  HostLoad,
  StepsInLog,
  StepsInDump,
  Steps,
  OtherRanks,
  Sharding,
  NoDeviceInTrace,
  NoStacksInTrace,
  NoWorkersInTrace,
  Stragglers,
  OperatorTimes,
  SurveySkipped,
  OperatorsOfFramework,
  Padding,
  Peak,
  Count,
};

}  // namespace stoker::model
