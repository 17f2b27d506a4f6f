#include "rules/failures/failures.h"

namespace stoker::rules {
namespace {

Finding shared_memory_full(const Message& message, const Run* run) {
  Finding finding = fault_in(message, Impact::Fatal, Cause::ShmTooSmall);
  if (message.kind != MessageKind::SharedMemoryFull) finding.show(Clue::BusError);
  if (run != nullptr) show_shared_memory(finding, *run);
  finding.advise(Advice::EnlargeSharedMemory);
  finding.advise(Advice::QueueFewerBatches, kChangesResults);
  return finding;
}

Finding worker_died(const Message& message) {
  Finding finding = fault_in(message, Impact::Fatal, Cause::WorkerDied);
  if (!message.value("signal").starts_with("Killed")) {
    finding.advise(Advice::RunWithoutWorkers);
    return finding;
  }
  finding.take_form(Form::WorkerKilled);
  finding.show(Clue::KilledByKernel);
  finding.advise(Advice::FewerWorkersOrMoreMemory, kChangesResults);
  return finding;
}

Finding worker_fault(const Message& message, Cause cause, Form form, Advice advice) {
  Finding finding = fault_in(message, Impact::Fatal, cause, form);
  finding.advise(advice);
  return finding;
}

}  // namespace

MaybeFinding dead_worker(const Remains& remains) {
  using enum MessageKind;
  const Log& log = remains.log;
  if (const Message* full = first_of(log, {SharedMemoryFull, WorkerBusError}))
    return shared_memory_full(*full, remains.run);
  if (const Message* signalled = first_of(log, {WorkerSignalled})) {
    const std::string signal = signalled->value("signal");
    // Workers are terminated and interrupted along with their job.
    if (signal.starts_with("Terminated") || signal.starts_with("Interrupt")) return std::nullopt;
    return signal.starts_with("Bus") ? shared_memory_full(*signalled, remains.run)
                                     : worker_died(*signalled);
  }
  if (const Message* message = first_of(log, {TooManyOpenFiles}))
    return worker_fault(*message, Cause::WorkerDied, Form::OutOfDescriptors,
                        Advice::RaiseFileLimit);
  if (const Message* message = first_of(log, {WorkerNotPicklable}))
    return worker_fault(*message, Cause::WorkerDied, Form::WorkersCannotStart, Advice::DefineAtTop);
  if (const Message* message = first_of(log, {WorkerExited})) return worker_died(*message);
  if (const Message* message = first_of(log, {WorkerTimeout}))
    return worker_fault(*message, Cause::WorkerDeadlock, Form::NoBatchInTime,
                        Advice::FindWhereTheyStand);
  return std::nullopt;
}

}  // namespace stoker::rules
