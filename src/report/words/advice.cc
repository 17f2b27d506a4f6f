#include "report/words/sentence.h"
#include "report/words/table.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using model::Advice;

constexpr Words<Advice> kAdvice[] = {
    {Advice::DeeperPrefetch, "Raise prefetch_factor; `stoker run` works out how far."},
    {Advice::SpreadSlowBatches,
     "The slow batches fall to the same worker, so a deeper prefetch is not enough: change "
     "num_workers by one, or pass in_order=False."},
    {Advice::JoinTensors, "Have collate_fn join them into a few large tensors."},
    {Advice::SmallerBatches,
     "Send fewer and smaller objects: a few tensors, no lists or strings, and images as uint8."},
    {Advice::StoreItems,
     "[{} has {} of loading time. ]It draws no random numbers, so compute it once and store the "
     "result."
     "[ With stoker.pack, before the loader is made, where `{}` is your data set:]"
     "[\nimport os, stoker\nif not os.path.exists(\"{}/stoker-pack.json\"):\n    stoker.pack({}, "
     "\"{}\", workers=4)\n{} = stoker.Dataset(\"{}\"{)|, tuples=True)}]"},
    {Advice::StoreUpToLine,
     "[{} has {} of loading time. ]Nothing up to this line is random, so store its result, and "
     "keep the random steps after it live."
     "[ With stoker.pack, before the loader is made, where `{}` is your data set without those "
     "steps:]"
     "[\nimport os, stoker\nif not os.path.exists(\"{}/stoker-pack.json\"):\n    stoker.pack({}, "
     "\"{}\", workers=4)\n{} = stoker.Dataset(\"{}\"{)|, tuples=True)}]"},
    {Advice::CheaperItem,
     "[{} has {} of loading time. ]Make it cheaper: shrink or crop first, use a native routine, or "
     "do it for the whole batch on the device. It may be random, so it must still run every "
     "epoch."},
    {Advice::DecodeNatively,
     "Read and decode natively: `stoker data pack {'} -o {'}`, read by stoker.Loader. `stoker data "
     "inspect {'}` measures the gain first."},
    {Advice::ReadInSequence,
     "Move the data to a local SSD, or read it in sequence; `stoker data inspect {'}` measures the "
     "choices."},
    {Advice::MoreNativeThreads, "Set threads={}."},
    {Advice::LighterNativeLoading,
     "Read fewer fields, store images nearer the size that they are used at, and keep any callback "
     "short."},
    {Advice::JoinAtOnce,
     "Have items be arrays or tensors, not lists, and join them in one operation (torch.stack, "
     "pad_sequence, or slices of one preallocated tensor)."},
    {Advice::OwnHandles,
     "Give each worker its own handle, opened on first use, and drop the lock. More workers would "
     "only wait longer."},
    {Advice::IndexByBatch,
     "The items themselves are cheap: index the data a batch at a time, with a BatchSampler as the "
     "sampler and batch_size=None."},
    {Advice::LighterItems,
     "Do less for each item: keep the data at the size and in the form that the model needs, or "
     "return whole batches from __getitems__."},
    {Advice::PyDatasetProcesses,
     "Make it cheaper, or give the PyDataset workers and use_multiprocessing=True."},
    {Advice::NativePipeline,
     "Write it in NumPy's or TensorFlow's operations, for the whole batch: Python runs on one "
     "thread at a time, whatever num_parallel_calls says."},
    {Advice::CacheStage, "If nothing up to here is random, put .cache() after it."},
    {Advice::PyDatasetWorkers, "Load several batches at once: give the PyDataset more workers."},
    {Advice::YieldNames,
     "Have the generator yield only names, and load them in a map with num_parallel_calls."},
    {Advice::ParallelMap,
     "Give the map num_parallel_calls, or more of them: its calls mostly wait."},
    {Advice::OnePipeline,
     "Pass a tf.data pipeline that is built once and repeats, with steps_per_epoch; or use larger "
     "batches."},
    {Advice::ParallelReads,
     "Read several files at once (num_parallel_reads, or interleave with num_parallel_calls), or "
     "copy the data to a local disk."},
    {Advice::Autotune,
     "Give map and interleave num_parallel_calls=tf.data.AUTOTUNE ({} of {} cores are idle)."},
    {Advice::LighterPipeline,
     "Do less for each item: .cache() after the stages that are not random, and .batch() before a "
     "map that can take whole batches."},
    {Advice::EndWithPrefetch, "End the pipeline with .prefetch(tf.data.AUTOTUNE)."},
    {Advice::MoreReadsInFlight, "Move the data to a local disk, or keep more reads in flight."},
    {Advice::MoreProducers,
     "Start more of them, and ask for batches ahead of the loop: waiting takes no core."},
    {Advice::CheaperLine,
     "Make this line cheaper, or store its result if nothing random comes before it."},
    {Advice::ProduceAhead,
     "Make batches ahead of the loop, in as many processes as there are idle cores."},
    {Advice::ShuffleOnce,
     "Make the iterator once and keep calling next() on it: each iter() shuffles the whole data "
     "set."},
    {Advice::DrawIndicesAtOnce,
     "Work out lengths, weights and groups once, draw a whole epoch's indices in one vectorised "
     "call, and yield from that list."},
    {Advice::CopyToLocalDisk, "Copy the data to a local SSD."},
    {Advice::ReadInLargePieces,
     "Read it in large pieces: `stoker data pack {'} -o {'}`, read by stoker.Loader. `stoker data "
     "inspect {'}` measures the gain first."},
    {Advice::RunUnderStoker, "Run the job under `stoker run`, which finds the cause and its line."},
    {Advice::ParallelPipeline,
     "Give map() num_parallel_calls=AUTOTUNE, and end the pipeline with prefetch()."},
    {Advice::OneIterator, "Make the iterator once, outside the loop, and call next() on it."},
    {Advice::OneLoader,
     "Make the DataLoader once, not in every epoch, and run longer passes over it."},
    {Advice::RaiseSaveSteps,
     "In TrainingArguments, raise save_steps, or set save_only_model=True if you will not resume.[ "
     "Saving every {} steps would cost under 3%.]"},
    {Advice::RaiseEveryN,
     "Give ModelCheckpoint a larger every_n_train_steps or every_n_epochs.[ Saving every {} steps "
     "would cost under 3%.]"},
    {Advice::RaiseSaveFreq,
     "Give the callback a larger save_freq, or save_best_only=True.[ Saving every {} steps would "
     "cost under 3%.]"},
    {Advice::SaveLessOften, "Save less often[: every {} steps would cost under 3%]."},
    {Advice::SaveInBackground,
     "Write in the background, with torch.distributed.checkpoint.async_save or a thread that saves "
     "a copy of the state.",
     "Write in the background, with tf.train.CheckpointOptions(enable_async=True).",
     "Write in the background, with Orbax's AsyncCheckpointer or a thread."},
    {Advice::TrainWithoutIt, "Train without it."},
    {Advice::ScheduleProfiler,
     "Switch it off, or give it a schedule that records a few steps once."},
    {Advice::RemoveTrainersTools,
     "Remove detect_anomaly and profiler from the Trainer's arguments."},
    {Advice::MoveIntoCompiledStep, "Move this work into the step's tf.function.", "",
     "Move this work into the step's jax.jit."},
    {Advice::StopRunningEagerly,
     "Switch this off: it is for debugging, and stops the step from being compiled."},
    {Advice::CompileStep,
     "Put the whole step (the loss, its gradients and the update) in one function under "
     "@tf.function.",
     "",
     "Put the whole step (the loss, its gradients and the update) in one function under @jax.jit."},
    {Advice::EvaluateLess, "Evaluate less often, or on a part of the data."},
    {Advice::MoveIntoProcess,
     "Move that work into a process, such as a DataLoader's worker, or let the thread sleep."},
    {Advice::RaiseLoggingSteps,
     "In TrainingArguments, raise logging_steps, and list in report_to only what you read."},
    {Advice::RaiseRefreshRate,
     "Give the progress bar a larger refresh_rate, or the Trainer enable_progress_bar=False."},
    {Advice::RaiseLogEveryN,
     "Raise the Trainer's log_every_n_steps, and the logger's flush_logs_every_n_steps."},
    {Advice::QuieterFit, "Pass verbose=2 to fit, for one line in each epoch."},
    {Advice::RaiseHistogramFreq,
     "Give the TensorBoard callback a larger histogram_freq and update_freq."},
    {Advice::LogLessOften,
     "Log less often (say every 100 steps), keep histograms, images and flushes rarer still, or "
     "hand the writing to a background thread."},
    {Advice::WriteInOperations,
     "Write it in TensorFlow's operations, or move it out of the step and do it less often."},
    {Advice::VectoriseOrLoad,
     "Do it for the whole batch in tensor operations, do it less often, or move work on the data "
     "into the Dataset, where workers run it in parallel."},
    {Advice::Vectorise,
     "Do it for the whole batch in tensor operations, do it less often, or move work on the data "
     "into a tf.data map.",
     "",
     "Do it for the whole batch in array operations, best inside the jax.jit function, do it less "
     "often, or prepare batches in other processes."},
    {Advice::WaitElsewhere,
     "Take the wait out of the loop: do it less often, or on a background thread."},
    {Advice::BuildGraphOnce,
     "Build every operation once, before the loop. graph.finalize() shows any that is not."},
    {Advice::FixShapes, "Pad batches to a few fixed shapes, or compile with dynamic=True.",
     "Give tf.function an input_signature with None for the axis that varies, or pad batches to a "
     "few fixed shapes.",
     "Pad batches to a few fixed shapes."},
    {Advice::PassAsTensor,
     "Pass the value that changes as a tensor, or keep it out of the compiled code.",
     "Pass the value that changes as a tensor, with tf.constant.",
     "Call jax.jit once, outside the loop, and make no argument static that keeps changing. "
     "jax_explain_cache_misses shows each reason."},
    {Advice::CompileOnce,
     "Call torch.compile once, outside the loop. TORCH_LOGS=recompiles shows each reason.",
     "Make each tf.function, data set and model once, outside the loop.",
     "Call jax.jit once, outside the loop, and make no argument static that keeps changing. "
     "jax_explain_cache_misses shows each reason."},
    {Advice::PredictOnBatch,
     "For a single batch, use predict_on_batch(x), or call the model itself."},
    {Advice::StopOtherWork, "Stop the other work, or give the job cores of its own."},
    {Advice::CoresForRanks, "Give the job a core or more for each rank, say {core} in all."},
    {Advice::MoreCores, "Give the job more cores, say {}; more workers will not help."},
    {Advice::RaiseQuota, "Raise the CPU limit of the container or allocation."},
    {Advice::UseLessMemory,
     "Use less memory (fewer workers, a smaller cache or prefetch), or give the job more."},
    {Advice::IndexInArrays,
     "Keep the data set's index in NumPy arrays or tensors: a worker copies every page of Python "
     "objects that it reads."},
    {Advice::LoopForEver,
     "In place of itertools.cycle(loader), use for_ever(loader), which keeps nothing:"
     "\ndef for_ever(loader):\n    while True:\n        yield from loader"},
    {Advice::DetachKept,
     "Give `{}` plain numbers, with .item(), or tensors without their graphs, with .detach()."},
    {Advice::BoundKept,
     "Keep less in `{}`: a running total, the latest entries in a deque with a maxlen, or a cache "
     "of bounded size."},
    {Advice::FindWhatIsKept,
     "Look for a list, a dict or a cache that every step adds to, and for tensors that are kept "
     "with their graphs."},
    {Advice::BoundWorkersCache,
     "Bound what loading keeps from item to item: each worker has a copy of its own."},
    {Advice::StoreStartUp,
     "Do that work once, save its result to a file and load that at later starts; or do it in "
     "parallel, or only when it is needed."},
    {Advice::QuickerImports,
     "Put the Python environment on a local disk, where it can also keep its compiled files."},
    {Advice::RemoveHooks,
     "{} adds this hook again and again. Add it once, or call .remove() on the handle that it "
     "returns."},
    {Advice::StopAccumulating,
     "Find what each step adds to and later steps go through again, such as a list, a history or a "
     "graph that is never detached, and bound it."},
    {Advice::SeedInWorkers,
     "Seed it in each worker: give the loader worker_init_fn=reseed."
     "\ndef reseed(_):\n    import random, sys, torch\n    info = "
     "torch.utils.data.get_worker_info()\n    "
     "seeds = random.Random(info.seed)"
     "<\n    generator, seed = {}, seeds.getrandbits(32)\n    generator{.bit_generator.state = "
     "type(generator.bit_generator)(seed).state|.manual_seed(seed)|.seed(seed)}>"},
    {Advice::SeedByWorker,
     "{Do not seed it, or the loader's generator, alike for each epoch|Take that seed out of "
     "worker_init_fn}: "
     "PyTorch already gives every worker a seed of its own in every epoch."},
    {Advice::WidenWorkersAffinity,
     "Give the workers the trainer's CPUs again, with worker_init_fn=widen. If OpenMP binds them, "
     "unset KMP_AFFINITY and OMP_PROC_BIND."
     "\ndef widen(_):\n    import os\n    os.sched_setaffinity(0, "
     "os.sched_getaffinity(os.getppid()))"},
    {Advice::OpenOnce,
     "Open it at the first item that a process loads, and keep it open, with any arrays that you "
     "look up in it. Opened in __init__, it would be shared by the workers."},
    {Advice::ReadFramesInOrder,
     "[{} has {} of loading time. ]Each seek decodes again from the last key frame. Seek once, to "
     "a clip's first frame, and read on from there, passing over the frames that you do not need."},
    {Advice::ArrayFeatures,
     "The column `{}` is stored as nested lists. Make it an array, before the loader is made:"
     "\nimport datasets\n{} = {}.cast_column(\"{}\", datasets.Array{}D(({}), \"{}\"))"},
    {Advice::LighterStages,
     "Do less for each item: keep the data at the size that the model needs, crop before the "
     "costly transforms, or drop those that add little."},
    {Advice::StepEnvironmentsAtOnce,
     "Stepping the environments is {} of the time. Use a native or vectorised form of them or, "
     "given free cores and a step that takes a millisecond or more, step them in processes of "
     "their own{|, with AsyncVectorEnv in place of SyncVectorEnv}."},
    {Advice::ShardOwnSampler,
     "Have {} yield only this rank's share: give it {the rank and size of the data-parallel "
     "group|torch.distributed.get_rank() and get_world_size()}, and take every size-th "
     "{index|batch} from the rank on, of one order that all ranks agree on."},
    {Advice::VectoriseInLoop,
     "Do it for the whole batch in tensor operations, or do it less often."},
    {Advice::WidenAffinity,
     "Widen it to {core}: remove the taskset or sched_setaffinity call, give srun --cpus-per-task, "
     "or give mpirun --bind-to none. Workers inherit the trainer's."},
    {Advice::InstallCudaBuild, "This is a CPU-only build of the framework: install one for CUDA."},
    {Advice::MoveToGpu,
     "Move the model and its batches to the GPU. If the script tries to, `stoker check` says why "
     "it cannot."},
    {Advice::SayCpuIsMeant, "If the CPU is meant, say so with `stoker run --gpus none`."},
    {Advice::KeepOnDevice,
     "Keep values on the device: add up losses and metrics as tensors and read them every 100 "
     "steps, use torch.where for branches, and copy from pinned memory with non_blocking=True.",
     "Add up losses and metrics in variables, and read them every 100 steps.",
     "Keep losses and metrics as JAX arrays, and read them every 100 steps."},
    {Advice::OwnGpus, "Give each rank its own GPU, with torch.cuda.set_device(local_rank).",
     "Give each process its own GPU, with CUDA_VISIBLE_DEVICES.",
     "Give each process its own GPU, with CUDA_VISIBLE_DEVICES."},
    {Advice::MoveToFreeGpu, "Move to a free GPU; `stoker check` shows who is on each."},
    {Advice::CheckCooling,
     "Use another GPU, and have this one's cooling and power checked: nvidia-smi -q -d "
     "PERFORMANCE,POWER."},
    {Advice::ResetClocks,
     "Use another GPU, or have an administrator reset this one: nvidia-smi -rgc frees its clock, "
     "and -pl sets its power limit."},
    {Advice::FewerKernels,
     "Launch fewer kernels: torch.compile(model, mode=\"reduce-overhead\"), and an optimizer with "
     "fused=True.",
     "Launch fewer kernels: compile the step with jit_compile=True.",
     "Launch fewer kernels: put the whole step in one jax.jit, or several in a jax.lax.scan."},
    {Advice::LargerKernels, "Use a larger batch, so that each kernel does more."},
    {Advice::OneRun,
     "Fetch all that a step needs in one Session.run, for the whole batch at once."},
    {Advice::MoreInEachCall,
     "Do more in each call: steps_per_execution in Keras, or a loop inside the tf.function.", "",
     "Do more in each call: several steps in a jax.lax.scan, or steps_per_execution in Keras."},
    {Advice::LargerBatch, "Use a larger batch."},
    {Advice::MoveInputs,
     "Create or move their inputs onto the device, or, if they work on the data alone, move them "
     "into the loader."},
    {Advice::CopyAhead,
     "Copy the next batch on a second stream, with non_blocking=True, while this one trains.",
     "End the pipeline with tf.data.experimental.prefetch_to_device.",
     "Start the next batch's jax.device_put before this step's call."},
    {Advice::SendLess,
     "Send less: images as uint8, converted on the device, and one large tensor rather than many."},
    {Advice::FeedArrays,
     "Feed contiguous NumPy arrays of the placeholder's own type, not lists, and keep what does "
     "not change in variables."},
    {Advice::ReplaceFeeds, "Replace feed_dict with a tf.data iterator that prefetches."},
    {Advice::SendTensors, "This pickles Python objects: send tensors, or do it once per epoch."},
    {Advice::NoSync, "Run all but the last batch of each update under model.no_sync()."},
    {Advice::CheckLink,
     "Check that NCCL uses NVLink or InfiniBand: `stoker run --nccl-debug` shows what it chose, "
     "and --interface names the fast one."},
    {Advice::LeaveCoresFree,
     "Leave cores free: between ranks on one machine's CPUs, the transfer is CPU work."},
    {Advice::CommunicateLess,
     "Communicate less often: a larger batch, or gradient accumulation under no_sync()."},
    {Advice::ShardStream, "Have the IterableDataset yield only its own rank's share."},
    {Advice::UseDistributedSampler,
     "{Pass sampler=|Build the BatchSampler on }DistributedSampler(dataset), with its default "
     "num_replicas and rank."},
    {Advice::ShardByDataGroup,
     "Pass sampler=DistributedSampler(dataset, num_replicas=group.size(), rank=group.rank()), "
     "where group is the data-parallel one. Ranks that split the model must keep the same data."},
    {Advice::CheckSlowGpu,
     "If rank {}'s batches are no larger than the others', move it to another GPU, and have this "
     "one checked: nvidia-smi -q -d PERFORMANCE,CLOCK,ECC."},
    {Advice::BalanceStages, "Move layers from rank {}'s stage to the other stages."},
    {Advice::MoreMicrobatches,
     "Cut each batch into more microbatches, or use an interleaved schedule."},
    {Advice::SetEpoch,
     "Call {sampler|loader.batch_sampler.sampler|loader.batch_sampler}.set_epoch(epoch) before "
     "each epoch's loop."},
    {Advice::EvenOutLine,
     "Make this line as quick on that rank as on the others, or share its work out."},
    {Advice::CompareRank,
     "Compare rank {} with the others: its share of the data, its GPU's clocks, and the load on "
     "its CPUs."},
    {Advice::EvenOutSteps,
     "Even out the work in each step: batch samples of like length, and collect garbage and log at "
     "the same steps on every rank."},
    {Advice::PrepareBeforehand,
     "If one rank prepares data or saves while the others wait, do that before the job, or raise "
     "init_process_group(timeout=). PyTorch does not read NCCL_TIMEOUT."},
    {Advice::LookAtLateRank,
     "See what the late rank was doing: its own log, or the job under `stoker run`. Unequal "
     "numbers of batches are a common cause, which a longer timeout does not cure."},
    {Advice::EnlargeSharedMemory,
     "Enlarge /dev/shm: docker run --shm-size=8g or --ipc=host; in Kubernetes, an emptyDir with "
     "medium: Memory."},
    {Advice::QueueFewerBatches,
     "Lower prefetch_factor or num_workers, so that fewer batches wait there."},
    {Advice::RunWithoutWorkers,
     "Run once with num_workers=0, which shows the failing item and its line."},
    {Advice::FewerWorkersOrMoreMemory,
     "Use fewer workers or more memory. Keep a large index in a NumPy array, not in Python "
     "objects, which every worker gradually copies."},
    {Advice::RaiseFileLimit,
     "Raise the limit with ulimit -n, and clone() any tensor of a batch that you keep."},
    {Advice::DefineAtTop,
     "Define the data set and collate_fn at the top of a module, without lambdas or open files."},
    {Advice::FindWhereTheyStand,
     "Run the job under `stoker run`, which shows the line at which they stand."},
    {Advice::SameCollectives,
     "Make every rank call the same collectives in the same order, with the same number of "
     "batches. A longer timeout will not help."},
    {Advice::CheckShape,
     "One tensor is larger than the whole GPU: check its shape, or compute it in pieces."},
    {Advice::RaiseFraction, "The job is capped at {}: raise its memory fraction."},
    {Advice::FreeGpu,
     "Free the GPU of the other processes, or choose another with --gpus; `stoker check` lists who "
     "holds each."},
    {Advice::ExpandableSegments, "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {Advice::SmallerBatchOrMoreMemory, "Use a smaller batch, or give the job more memory."},
    {Advice::UseLessGpuMemory,
     "Use a smaller batch with gradient accumulation, mixed precision, or activation "
     "checkpointing."},
    {Advice::MoreMemory,
     "Give the job more memory, or use less: fewer workers, no growing cache or list of losses, "
     "and the data set's index in NumPy arrays, since workers copy the Python objects that they "
     "read."},
    {Advice::CheckDriver,
     "Check the driver with nvidia-smi, CUDA_VISIBLE_DEVICES, and that a container was given "
     "--gpus."},
    {Advice::InstallCudaLibraries,
     "Install the CUDA libraries that this build needs: pip install 'tensorflow\\[and-cuda\\]', or "
     "'jax\\[cuda12\\]'."},
    {Advice::RemoveCpuDevice,
     "Remove any tf.device(\"/cpu:0\") around them, and use types that have GPU kernels, such as "
     "float32."},
    {Advice::StopRecompiling,
     "Pad batches to a few fixed shapes, compile with dynamic=True, or pass changing values as "
     "tensors."},
    {Advice::StopRetracing,
     "Make the tf.function once, outside any loop; pass tensors, not Python values; and give it an "
     "input_signature or reduce_retracing=True."},
    {Advice::MeasureWorkers,
     "That is harmless if they mostly wait for storage; `stoker run` measures it."},
    {Advice::NameInterface,
     "NCCL chose a virtual or wireless interface: name the fast one in NCCL_SOCKET_IFNAME."},
    {Advice::EnableInfiniband, "Unset NCCL_IB_DISABLE, if the nodes have InfiniBand or RoCE."},
    {Advice::ProvideVerbs,
     "If the nodes have InfiniBand, RoCE or EFA, give the job libibverbs (or the vendor's plugin) "
     "and /dev/infiniband. If not, communicate less often, with gradient accumulation."},
    {Advice::ChooseRealInterface,
     "Unset NCCL_SOCKET_IFNAME, or set it to an interface that `ip link` lists on every node."},
    {Advice::CheckRendezvous,
     "Check that every rank started and got this far, that the world size is right, and that "
     "MASTER_ADDR and MASTER_PORT can be reached from each node."},
    {Advice::LookAtAbsentRank,
     "See what that rank was doing, in its log or with `stoker attach`: it crashed, froze, ran out "
     "of batches or skipped the call. A longer timeout will not help."},
    {Advice::LookForCudaError,
     "Look for a CUDA error in that rank's log, and for Xid errors in dmesg on its node."},
    {Advice::SuspectNetwork,
     "If the job was stuck, suspect the network or a GPU: see NCCL's warnings, and dmesg on each "
     "node."},
    {Advice::GiveAllDumps, "Give Stoker the dumps of all ranks, to find the late one."},
    {Advice::ReturnPlainValues,
     "Return only tensors, arrays and plain values that can be pickled; if files ran out, raise "
     "ulimit -n."},
    {Advice::CheckFileSystem,
     "Check that the file system answers; dmesg shows a server that does not."},
    {Advice::MakeLocksInWorker,
     "A forked worker inherits locks, clients and thread pools in whatever state they were: make "
     "them in the worker, or pass multiprocessing_context=\"spawn\"."},
    {Advice::GiveTimeout,
     "Give this call a timeout, and open connections in the worker, not before the fork."},
    {Advice::SeeWhatItWaitsFor,
     "See what this line waits for: a thread that died, a lock, or a connection with no timeout."},
    {Advice::SeeWhyItStands,
     "See why this line does not return on that rank. A longer timeout will not help."},
    {Advice::EvenBatches,
     "Give every rank the same number of batches (drop_last, DistributedSampler, or model.join()), "
     "and call each collective on all ranks or on none. A longer timeout will not help."},
    {Advice::SuspectUnseenRank,
     "Suspect a rank with no recording here, the network or a GPU: --nccl-debug keeps NCCL's log "
     "and dumps."},
    // Inside the model. Five choices are for a plain loop, Lightning, the Trainer, Keras and JAX.
    {Advice::PadToLongest,
     "{Pad each batch only to its longest row, in the collate_fn.|Pad each batch only to its "
     "longest row, in the collate_fn.|"
     "Tokenise with padding=False, and give the Trainer "
     "data_collator=DataCollatorWithPadding(tokenizer).|"
     "Pad each batch only to its longest row, as tf.data's padded_batch does.|"
     "Pad each batch to the next of a few fixed lengths, so that few shapes are compiled.}"},
    {Advice::GroupByLength,
     "{Batch rows of like length together, with a batch_sampler, and pad each batch to its "
     "longest.|"
     "Batch rows of like length together, with a batch_sampler, and pad each batch to its longest.|"
     "Batch rows of like length together: in TrainingArguments, set "
     "train_sampling_strategy=\"group_by_length\" (before Transformers 5, group_by_length=True).|"
     "Batch rows of like length together, with tf.data's bucket_by_sequence_length.|"
     "Batch rows of like length together, in a few buckets.}"},
    {Advice::UseFloat32,
     "{Keep the model and its inputs in float32. NumPy makes float64 unless told otherwise.|"
     "Keep the model and its inputs in float32, with precision=\"32-true\" in the Trainer.|"
     "Keep the model and its inputs in float32. NumPy makes float64 unless told otherwise.|"
     "Use float32: keras.config.set_floatx(\"float32\"), and no dtype=\"float64\" in the layers.|"
     "Use float32: switch jax_enable_x64 off, or cast the parameters and the inputs.}"},
    {Advice::UseBfloat16,
     "{Run this line|In the Trainer, set precision=\"bf16-mixed\"|In TrainingArguments, set "
     "bf16=True|"
     "Before building the model, call keras.mixed_precision.set_global_policy(\"mixed_bfloat16\")|"
     "Cast the parameters and the inputs to jnp.bfloat16 inside the loss function}"
     "[ under torch.autocast(\"{cpu|cuda}\", torch.bfloat16)]."},
    {Advice::UseFloat16,
     "{Scale the loss with a torch.amp.GradScaler, and run this line|In the Trainer, set "
     "precision=\"16-mixed\"|In TrainingArguments, set fp16=True|"
     "Before building the model, call keras.mixed_precision.set_global_policy(\"mixed_float16\")|"
     "Cast the parameters and the inputs to jnp.float16 inside the loss function, and scale the "
     "loss}"
     "[ under torch.autocast(\"{cpu|cuda}\", torch.float16)]."},
    {Advice::UseTf32,
     "{Call torch.set_float32_matmul_precision(\"high\")|In TrainingArguments, set tf32=True}, "
     "which keeps more digits."},
    {Advice::UseChannelsLast,
     "Convert the model and each batch with .to(memory_format=torch.channels_last)."},
    {Advice::UseFusedAttention,
     "{Call torch.nn.functional.scaled_dot_product_attention(q, k, v) instead|Make the model with "
     "attn_implementation=\"sdpa\"}."},
    {Advice::AllowFusedAttention,
     "Give it what the fused kernels take: four-dimensional q, k and v of one head size, a mask "
     "that needs no gradient, and no sdpa_kernel(SDPBackend.MATH)."},
    {Advice::NoAttentionDropout,
     "{Call torch.nn.functional.scaled_dot_product_attention instead, and set|Set} the attention's "
     "dropout to 0, since the CPU's fused kernel has none. That regularises less."},
    {Advice::NeedNoWeights, "Call it with need_weights=False."},
    {Advice::Compile,
     "{Compile the model, with model.compile()|Compile the network inside the LightningModule, "
     "with its compile()|In TrainingArguments, set torch_compile=True||}."},
    {Advice::FuseByHand,
     "Replace the chain with one operator that PyTorch has, such as gelu, silu, layer_norm or "
     "addcmul."},
    {Advice::FuseOptimizer,
     "{Make the optimizer with fused=True|In TrainingArguments, set optim=\"adamw_torch_fused\"}."},
    {Advice::UseForeach,
     "Handle them all in one call: torch._foreach_lerp_ for an average, clip_grad_norm_ for a "
     "clip, or a torch.optim optimizer for an update."},
    {Advice::UseSparseGradients,
     "Make the table with sparse=True{, and give it to torch.optim.SparseAdam, apart from the "
     "other parameters|, and give it no momentum or weight decay}. Rows that a step does not use "
     "then stay as they are."},
    {Advice::RoundSizeUp,
     "Round {} up to {}{|; for a vocabulary, with "
     "model.resize_token_embeddings(pad_to_multiple_of=64)}."},
    {Advice::KeepActivations,
     "{Call the block directly, without checkpointing|In TrainingArguments, set "
     "gradient_checkpointing=False}."},
    {Advice::KeepFreedMemory,
     "Have malloc keep what is freed: export MALLOC_MMAP_MAX_=0 "
     "MALLOC_TRIM_THRESHOLD_=68719476736. The job then stays at its peak size."},
    {Advice::KeepCache, "Remove this call: PyTorch reuses cached memory without it."},
    {Advice::ExpandSegments,
     "Export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or use a slightly smaller batch."},
    {Advice::SearchKernels,
     "{Set torch.backends.cudnn.benchmark = True|In the Trainer, set benchmark=True}."},
    {Advice::StopSearching,
     "{Set torch.backends.cudnn.benchmark = False|In the Trainer, set benchmark=False}, or pad the "
     "batches to a few shapes."},
    {Advice::RaiseBatchSize,
     "{Raise the batch size to |In TrainingArguments, set per_device_train_batch_size=}{}, and "
     "retune the learning rate. The gain is in samples per second."},
};
static_assert(has_each_once(kAdvice));

}  // namespace

std::string describe(const model::Observation<Advice>& advice, model::Framework framework) {
  const Words<Advice>& words = row_for(advice.kind, kAdvice);
  const auto in = [&](std::string_view own) {
    return fill(own.empty() ? words.text : own, advice.values);
  };
  if (framework == model::Framework::PyTorch) return in(words.text);
  std::string tensorflow = in(words.for_tensorflow);
  const std::string jax = in(words.for_jax);
  if (framework == model::Framework::TensorFlow || tensorflow == jax) return tensorflow;
  return framework == model::Framework::Jax ? jax
                                            : "In TensorFlow: " + tensorflow + " In JAX: " + jax;
}

}  // namespace stoker::report
