#include <fmt/core.h>

#include "base/text.h"
#include "diagnose/logs/log_rules.h"

namespace stoker::diagnose::logs {
namespace {

model::Finding shared_memory_full(const model::Message& message) {
  model::Finding finding =
      finding_from("shm-too-small", "The loader's workers ran out of shared memory", message);
  if (message.kind != model::MessageKind::SharedMemoryFull) {
    finding.evidence.emplace_back(
        "a bus error in a worker usually means this; a mapped file (LMDB, memmap) that was cut "
        "short gives one too");
  }
  finding.fixes = {
      {"Enlarge /dev/shm: docker run --shm-size=8g or --ipc=host; in Kubernetes, an emptyDir with "
       "medium: Memory."},
      {"Lower prefetch_factor or num_workers, so that fewer batches wait there.", true}};
  return finding;
}

model::Finding worker_died(const model::Message& message) {
  model::Finding finding = finding_from("worker-died", "A loader's worker died", message);
  if (message.value("signal").starts_with("Killed")) {
    finding.title = "A loader's worker was killed";
    finding.evidence.emplace_back(
        "SIGKILL most often comes from the kernel, when the machine or the job's cgroup runs out "
        "of memory");
    finding.fixes = {
        {"Use fewer workers or more memory. Keep a large index in a NumPy array, not in Python "
         "objects, "
         "which every worker gradually copies.",
         true}};
  } else {
    finding.fixes = {{"Run once with num_workers=0, which shows the failing item and its line."}};
  }
  return finding;
}

}  // namespace

MaybeFinding dead_worker(const model::Log& log) {
  using Kind = model::MessageKind;
  const auto with_fix = [](model::Finding finding, const char* fix) {
    finding.fixes.push_back({fix});
    return finding;
  };
  if (const auto* full = first_of(log, {Kind::SharedMemoryFull, Kind::WorkerBusError}))
    return shared_memory_full(*full);
  for (const model::Message* signalled : log.of(Kind::WorkerSignalled)) {
    const std::string signal = signalled->value("signal");
    // Workers are terminated and interrupted along with their job.
    if (signal.starts_with("Terminated") || signal.starts_with("Interrupt")) return std::nullopt;
    return signal.starts_with("Bus") ? shared_memory_full(*signalled) : worker_died(*signalled);
  }
  if (const auto* message = first_of(log, {Kind::TooManyOpenFiles})) {
    return with_fix(
        finding_from("worker-died", "The loader ran out of file descriptors", *message),
        "Raise the limit with ulimit -n, and clone() any tensor of a batch that you keep.");
  }
  if (const auto* message = first_of(log, {Kind::WorkerNotPicklable})) {
    return with_fix(finding_from("worker-died", "The loader's workers could not start", *message),
                    "Define the data set and collate_fn at the top of a module, without lambdas or "
                    "open files.");
  }
  if (const auto* message = first_of(log, {Kind::WorkerExited})) return worker_died(*message);
  if (const auto* message = first_of(log, {Kind::WorkerTimeout})) {
    return with_fix(
        finding_from("worker-deadlock", "The loader's workers gave no batch in time", *message),
        "Run the job under `stoker run`, which shows the line at which they stand.");
  }
  return std::nullopt;
}

MaybeFinding surplus_workers(const model::Log& log) {
  const model::Message* warning = first_of(log, {model::MessageKind::TooManyWorkers});
  if (warning == nullptr) return std::nullopt;
  model::Finding finding =
      finding_from("too-many-workers",
                   fmt::format("The loader starts {} workers on {} CPUs", warning->value("workers"),
                               warning->value("cores")),
                   *warning);
  finding.severity = model::Severity::Note;
  finding.fixes.push_back(
      {"That is harmless if they mostly wait for storage; `stoker run` measures it."});
  return finding;
}

}  // namespace stoker::diagnose::logs
