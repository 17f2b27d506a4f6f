#include "report/words/sentence.h"
#include "report/words/table.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using model::Notice;

constexpr Words<Notice> kNotices[] = {
    {Notice::ReplayIsOff, "a replay of the run's costs is {} too {fast|slow}"},
    {Notice::LoaderNotReplayed, "the loop waits for a loader whose batches' costs were not seen"},
    {Notice::GilNotReplayed, "threads contend for the GIL, which is not replayed"},
    {Notice::LocksNotReplayed, "the workers wait for one another, which is not replayed"},
    {Notice::ProducersNotReplayed,
     "the loop waits for threads or processes whose batches' costs were not seen"},
    {Notice::SamplesNotReplayed, "samples alone do not show what each batch costs"},
    {Notice::DeviceNotReplayed, "the device's work could not be timed"},
    {Notice::TooFewStepsToReplay, "there are too few steps"},
    {Notice::MustShard, "the IterableDataset must shard by get_worker_info()"},
    {Notice::NoRoomForWorkers, "memory and /dev/shm have room for only {worker}"},
    {Notice::NoSuchLoader, "the run has no loader that {} addresses"},
    {Notice::EffectNotShown,
     "this run cannot show that effect; `stoker compare --run` measures it"},
    {Notice::KeepsThreads, "the model keeps its number of threads, unless you add threads.torch"},
    {Notice::CoresNotShown, "a trace does not show the cores, so there are taken to be enough"},
    {Notice::StorageNotShown,
     "the run did not wait for storage, so it cannot show what slower storage would cost"},
    {Notice::WithMoreWorkers, "that is with num_workers={}, to keep up with the faster loop"},
    {Notice::Slowdown,
     "steps slowed from {} to {} [at about step {}, ]{} into the run[ ({})][, mostly in {}]; the "
     "figures {are from after that|average both}"},
    {Notice::BatchesGrow,
     "batches grew from {} to {}, as they do when sorted by length, so later steps will differ"},
    {Notice::ActivationsGrow,
     "the model's tensors grew from about {} to {} elements, as they do when its inputs get "
     "longer, so later steps will differ"},
    {Notice::HookFailedLater, "Stoker's hook failed, so later steps are missing: {}"},
    {Notice::NoRecentStep, "no step ended in the last {}, which these figures leave out"},
    {Notice::NoTraceTaken, "no trace was taken: {|the job had too few steps}{}"},
    {Notice::StartUpCollection,
     "one garbage collection of start-up's objects took {}; it adds {} to the step shown, and "
     "would not in a long run"},
    {Notice::SampledLess,
     "to keep to its CPU budget, the recorder sampled up to {} times less often"},
    {Notice::CostsAreCeilings,
     "costs are ceilings: only NVML says how long the GPU was idle, and not when"},
    {Notice::StepsAreInferred, "steps are inferred from samples; `stoker run` counts them exactly"},
    {Notice::WasSuspended,
     "the job was suspended or in a debugger; figures are from its longest run of steps without "
     "that"},
    {Notice::OnlyTheEnd, "the recording is long, so steps are counted over its last {} only"},
    {Notice::StolenTime,
     "the hypervisor withheld {} of this machine's CPU time; that lengthens every wait and can "
     "pass for another cause, so repeat the run before acting on it"},
    {Notice::TooLittle,
     "{step}[ in {} of steady state] is too little to judge by; let the job run longer"},
    {Notice::DeviceNotTimed,
     "the work on {} could not be timed, so a wait on the host may or may not cost anything"},
    {Notice::LostEvents, "the recorder lost too many of the hook's events to count steps"},
    {Notice::OthersTimedOut, "other ranks then timed out waiting for the one that failed"},
    {Notice::LogEndsInError, "the log ends in an error[ on rank {}]"},
    {Notice::AllCompleted, "every collective in the dumps completed"},
    {Notice::CompletionUnknown,
     "every rank entered the last collective, but this backend does not record whether it "
     "completed"},
    {Notice::TracebackBreaksOff,
     "the first failure's traceback breaks off before it names the error; that rank's own log may "
     "have the rest"},
    {Notice::OnlySendsUnfinished,
     "only sends and receives are unfinished, and Stoker does not match those up"},
    {Notice::MuchUnexplained,
     "no problem was found, but {} of the step is unexplained[, most of it under {}]"},
    {Notice::WaitsForCpu,
     "the trainer waits for a CPU most of the time, and the reason could not be found"},
    {Notice::SampledCollectives,
     "{} of the step goes on collectives, which only `stoker run` can judge"},
    {Notice::DeviceIdles,
     "the device is idle for {} of the step, with no one cause that is a problem"},
    {Notice::MayIdleBetweenKernels,
     "the device keeps up with the host through the model's own code, so it may be idle between "
     "small kernels; --trace-steps 5 would show this"},
    {Notice::InputIsHidden,
     "the step waits for its input inside the graph, where that could not be timed: {}; "
     "--trace-steps 5 would show it"},
    {Notice::LoopSetsPace,
     "JAX finishes each step before the loop calls the next, so the loop sets the pace, but by how "
     "much could not be measured"},
    {Notice::HookFailed, "no step was seen, because Stoker's hook failed: {}"},
    {Notice::StacksUnreadable,
     "the job's stacks could not be read, so this is only what the system shows"},
    {Notice::NoStepsInSamples,
     "no steps could be told apart in the samples; watch for longer, or start the job with `stoker "
     "run`"},
    {Notice::NoHook,
     "Python ran without Stoker's hook, so steps cannot be counted: it was started with -I, -E or "
     "-S, or PYTHONPATH was replaced (use PYTHONPATH=yours:$PYTHONPATH)"},
    {Notice::NoPython, "no Python process was seen, so there is nothing to diagnose"},
    {Notice::NoFramework, "no step was seen: the job did not import PyTorch, TensorFlow or JAX"},
    {Notice::NoStepYet, "no training step has been recorded"},
    {Notice::EndedBeforeFirstStep,
     "the job ended before its first step (an optimizer step, a backward pass or a DataLoader's "
     "batch)"},
    {Notice::Killed, "the job was killed by signal {} ({})"},
    {Notice::Exited, "the job exited with status {}"},
    {Notice::NoSourceLines, "no source lines: {}"},
    {Notice::WaitsForUnseenRank,
     "{} of the step goes on collectives, perhaps waiting for a rank that has no recording here"},
    {Notice::WaitsAreHidden,
     "its collectives run inside a graph or compiled code, where a wait for another rank looks "
     "like work; --trace-steps 5 tells them apart"},
    {Notice::LostInCollectives,
     "time is lost in collectives, but neither waiting nor transfer alone is a problem"},
    {Notice::FirstCollective,
     "a wait of about {} in the first collective is not charged, since profilers do not start "
     "together"},
    {Notice::RanksNotDistinct,
     "the files do not name distinct ranks, so they are numbered in the order given, and not "
     "compared"},
    {Notice::StillRunning, "this is the job so far; it goes on"},
    {Notice::NoEnd, "the recording has no end: the job is still running, or Stoker was killed"},
    {Notice::Problem, "{}"},
    {Notice::HugeTrace,
     "the trace is huge: devices, kernels and copies cover all of it, and the rest its first {}"},
    {Notice::OneStepInTrace, "the trace holds one step, which may not be typical"},
    {Notice::TraceIsCut, "part of the trace is missing, so gaps in it may not be real"},
    {Notice::NoStepMarks,
     "the trace has no step marks{ (StepTraceAnnotation, or Trace with step_num)|, and too few "
     "updates or batches to find steps by}"},
    {Notice::NoGpuActivity,
     "the trace has no GPU activity, so a wait on the host may or may not cost anything; profile "
     "with ProfilerActivity.CUDA"},
    {Notice::NoProgress, "the job has stopped making progress"},
    {Notice::RunsOutOfMemory, "the job runs, but will run out of memory if it goes on like this"},
    {Notice::WrongData, "the job runs, but trains on the wrong data"},
    {Notice::LogShowsNoCost, "a log cannot show what this costs; `stoker run` measures it"},
    {Notice::CostUnknown,
     "no problem was measured, but what {} costs cannot be measured from this"},
    {Notice::LogShowsNothing,
     "the log shows no fault that Stoker knows, and says nothing of speed"},
};
static_assert(has_each_once(kNotices));

}  // namespace

std::string describe(const model::Observation<Notice>& notice) {
  return fill(row_for(notice.kind, kNotices).text, notice.values);
}

}  // namespace stoker::report
