#include "diagnose/frameworks/advice.h"

#include <array>

#include "base/text.h"

namespace stoker::diagnose::frameworks {
namespace {

struct Rewording {
  const char* mention;
  bool suits_data_loader;  // A job in any framework may load its data with PyTorch's.
  const char* for_tensorflow;
  const char* for_jax;
};

constexpr std::array kRewordings = {
    Rewording{"torch.distributed.checkpoint", false,
              "Write in the background, with tf.train.CheckpointOptions(enable_async=True).",
              "Write in the background, with Orbax's AsyncCheckpointer or a thread."},
    Rewording{"into the Dataset", true,
              "Do it for the whole batch in tensor operations, do it less often, or move work on "
              "the data "
              "into a tf.data map.",
              "Do it for the whole batch in array operations, best inside the jax.jit function, do "
              "it less "
              "often, or prepare batches in other processes."},
    Rewording{
        "torch.compile", false, "Launch fewer kernels: compile the step with jit_compile=True.",
        "Launch fewer kernels: put the whole step in one jax.jit, or several in a jax.lax.scan."},
    Rewording{"torch.where", false,
              "Add up losses and metrics in variables, and read them every 100 steps.",
              "Keep losses and metrics as JAX arrays, and read them every 100 steps."},
    Rewording{"non_blocking", false,
              "End the pipeline with tf.data.experimental.prefetch_to_device.",
              "Start the next batch's jax.device_put before this step's call."},
    Rewording{
        "torch.set_num_threads", false,
        "Use fewer threads, with tf.config.threading.set_intra_op_parallelism_threads.",
        "Give each process cores of its own: JAX starts a thread for every core that it may use."},
    Rewording{"torch.cuda.set_device", false,
              "Give each process its own GPU, with CUDA_VISIBLE_DEVICES.",
              "Give each process its own GPU, with CUDA_VISIBLE_DEVICES."},
};

}  // namespace

void reword_fixes(const Training& training, model::Finding& finding) {
  const bool has_data_loader = !training.loaders.empty() && !training.loaders.front().is_tf_data;
  std::erase_if(finding.fixes, [&](const model::Fix& fix) {
    return !has_data_loader && contains(fix.summary, "num_workers");
  });
  for (model::Fix& fix : finding.fixes) {
    for (const Rewording& each : kRewordings) {
      if (!contains(fix.summary, each.mention) || (each.suits_data_loader && has_data_loader))
        continue;
      fix.summary = training.steps.framework.is_jax() ? each.for_jax : each.for_tensorflow;
    }
  }
}

}  // namespace stoker::diagnose::frameworks
