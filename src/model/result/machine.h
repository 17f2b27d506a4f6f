#pragma once

#include "model/result/diagnosis.h"

// What `stoker top` and `stoker check` say of a machine.
namespace stoker::model {

struct DiskLoad {
  std::string name;
  double read_bytes_per_s = 0;
  double written_bytes_per_s = 0;
  double operations_per_s = 0;
  double busy_share = 0;
  std::optional<double> latency_ms;
};

struct RunningJob {
  int pid = 0;
  std::string name;
  Diagnosis diagnosis;
  std::optional<HotLine> hottest;
  std::vector<ProcessSummary> processes;
};

struct Snapshot {
  std::string host_name;
  HostSummary host;  // With no job, so all CPU time is others'.
  std::vector<DiskLoad> disks;
  std::vector<GpuSummary> gpus;
  std::string why_no_gpus;
  std::vector<RunningJob> jobs;
};

enum class Fitness { Problem, Warning, Unknown, Ok };

struct Check {
  std::string topic;
  Fitness fitness = Fitness::Ok;
  std::string text;
  std::string fix;
};

}  // namespace stoker::model
