#include <fmt/core.h>

#include "base/overloaded.h"
#include "report/words/sentence.h"
#include "report/words/words.h"
#include "settings/settings.h"

namespace stoker::report {
namespace {

using namespace model;

// The Hugging Face Trainer makes its loaders from arguments of its own.
std::string set(const LoaderName& loader, std::string_view arguments, const Values& values) {
  std::string sentence = loader.is_trainers ? "In TrainingArguments, set " : "Set ";
  for (const char c : arguments)
    sentence += c != '@' ? std::string(1, c) : loader.is_trainers ? "dataloader_" : "";
  return fill(sentence, values);
}

std::string set_in_configuration(const SetWorkers& it) {
  const std::optional<Frame>& place = it.loader.workers_key_at;
  return fill(
      "Set {} to {} [in {}]{on the command line|}{|, and give the loader "
      "persistent_workers=True}[, with prefetch_factor={}] (you have {}",
      {it.loader.workers_key, it.count, Place{place}, place.has_value(), it.persistent, it.prefetch,
       it.present});
}

std::string set_workers(const SetWorkers& it) {
  if (it.count == 0 && it.loader.workers_key.empty())
    return set(it.loader, "@num_workers=0: loading costs less than the workers do.", {});
  std::string text =
      !it.loader.workers_key.empty()
          ? set_in_configuration(it)
          : set(it.loader,
                "@num_workers={}[, @prefetch_factor={}]{|, @persistent_workers=True} (you have {}",
                {it.count, it.prefetch, it.persistent, it.present});
  text += it.idle_cores ? fill("; {} of {} cores are idle).", {Cores{*it.idle_cores}, it.cores})
                        : fill("[, on {} cores]){|, if there are cores to spare}.",
                               {it.cores, !it.cores && it.count > it.present});
  if (it.must_shard)
    text +=
        " First make sure that the IterableDataset shards by get_worker_info(), or each worker "
        "will repeat the data.";
  if (it.must_reopen)
    text +=
        " Loading reads a file that is already open: open it again in each worker (in a "
        "worker_init_fn), or workers will read each other's bytes. `--set` does that for you.";
  return text;
}

std::string set_threads(const SetThreads& it, Framework framework) {
  if (it.is_for_workers)
    return fmt::format(
        "Leave them room with torch.set_num_threads({}), or give the job more cores.", it.count);
  if (framework == Framework::PyTorch)
    return fill("Use {thread}: torch.set_num_threads({}), or OMP_NUM_THREADS={}.",
                Values(3, it.count));
  return framework == Framework::Jax
             ? "Give each process cores of its own, with `stoker run --pin`: JAX sizes its pools "
               "by them."
             : "Use fewer threads, with tf.config.threading.set_intra_op_parallelism_threads.";
}

std::string flip(Switch which) {
  switch (which) {
    case Switch::PinRanks:
      return "Keep each rank to its own share of the cores, with `stoker run --pin`.";
    case Switch::FreezeHeap:
      return "Call gc.freeze() once the data and model are built, and gc.set_threshold(100_000), "
             "so that collections are short and rare.";
    case Switch::CollectRarely:
      return "Remove this call, or make it once per epoch: tensors are freed without it.";
    case Switch::NoAnomalyDetection: return "Switch it off; use it only while hunting a NaN.";
    case Switch::NoLaunchBlocking: break;
  }
  return "Unset CUDA_LAUNCH_BLOCKING.";
}

}  // namespace

std::string describe(const Action& action, Framework framework) {
  return std::visit(
      Overloaded{[&](const Edit& it) { return describe(it.advice, framework); },
                 [](const SetWorkers& it) { return set_workers(it); },
                 [](const SetPrefetch& it) {
                   return set(it.loader, "@prefetch_factor={}, which holds {batch} in memory.",
                              {it.depth, it.batches_held});
                 },
                 [](const PersistWorkers& it) {
                   return set(it.loader,
                              "@persistent_workers=True. Workers then stop seeing later changes to "
                              "the data set object.",
                              {});
                 },
                 [](const PinMemory& it) {
                   return set(it.loader,
                              "@pin_memory=True, and copy batches with non_blocking=True.", {});
                 },
                 [](const LoadNatively& it) {
                   return fill(
                       "Have Stoker's native loader read and transform these images, with no edit: "
                       "run with --set {'}.",
                       {settings::key_for_loader("loader.native", it.loader.place) + "=true"});
                 },
                 [&](const SetThreads& it) { return set_threads(it, framework); },
                 [](const ShrinkThreadPools& it) {
                   return fill(
                       "{Shrink the other libraries' pools:|Give each worker one thread: "
                       "OMP_NUM_THREADS=1,} OPENBLAS_NUM_THREADS=1 and cv2.setNumThreads(0).",
                       Values(1, it.in_workers));
                 },
                 [](Switch which) { return flip(which); }},
      action);
}

}  // namespace stoker::report
