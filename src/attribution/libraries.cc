#include "attribution/libraries.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"
#include "model/evidence/source.h"

namespace stoker::attribution {
namespace {

struct LibraryRule {
  Work work;
  Pattern pattern;  // On "path:function".
};

std::vector<LibraryRule> library_rules() {
  std::vector<LibraryRule> rules;
  const auto add = [&](Work work, const char* pattern) {
    rules.push_back({work, Pattern(pattern)});
  };
  add(Work::Compile, R"(^torch/_dynamo/convert_frame\.py|^torch/_inductor/compile_fx\.py)");
  add(Work::Debug,
      R"(^torch/fx/traceback\.py:format_stack|^torch/profiler/|^torch/autograd/profiler_util\.py)"
      R"(|^torch/autograd/profiler\.py:(key_averages|table|export_\w+|_(start|prepare)_trace|_parse_\w+|_ensure_\w+)$)"
      R"(|^torch/autograd/anomaly_mode\.py|^(bdb|pdb|trace|tracemalloc|cProfile|profile|pstats)\.py)"
      R"(|^(coverage|debugpy|line_profiler|memory_profiler|torchsnooper|pysnooper)[/.]|pydevd)");
  add(Work::Checkpoint,
      R"(^torch/serialization\.py:_?(legacy_)?save|^torch/distributed/checkpoint/|^safetensors/.*:_?save)"
      R"(|^torch/.*:state_dict$|^numpy/lib/_?npyio.*:_?save(z|z_compressed)?$|^joblib/numpy_pickle\.py:dump)"
      R"(|^(pickle|dill/_dill|cloudpickle/\w+)\.py:dump$|^shutil\.py:copy|^torch/onnx/)"
      R"(|^(transformers|accelerate|\w*lightning\w*|diffusers|peft)/.*:_?save(_checkpoint|_pretrained|_state|_model)$)");
  add(Work::Logging,
      R"(^(logging|tensorboard|tensorboardX|wandb|mlflow|comet_ml|neptune|clearml|aim|visdom|loguru)/)"
      R"(|^(structlog|rich|matplotlib|seaborn|plotly|absl/logging|torch/utils/tensorboard)/)"
      R"(|^(csv|pprint)\.py|^json/__init__\.py:dump|^torch/_tensor_str\.py|^numpy/.*:savetxt)"
      R"(|^tqdm/.*:(update|refresh|display|set_\w+|write|close)$|^pandas/.*:to_(csv|json|string)$)"
      R"(|^torchvision/utils\.py:(save_image|make_grid)|^PIL/Image\.py:save$|lightning\w*/.*loggers/)");
  add(Work::Communication, R"(^torch/distributed/(distributed_c10d|c10d_logger)\.py)");
  add(Work::Forward,
      R"(^torch/(cuda/graphs|utils/checkpoint)\.py|^torch/distributed/pipelining/|^deepspeed/runtime/pipe/)");
  add(Work::Optimizer,
      R"(^deepspeed/runtime/(engine|(zero|fp16)/\w+|bf16_optimizer)\.py:(_take_model_)?step$)");
  add(Work::Backward, R"(^(deepspeed/runtime/engine|accelerate/accelerator)\.py:backward$)");
  add(Work::Transfer,
      R"(:(move_data_to_device|send_to_device|transfer_batch_to_device|_prepare_inputs?|to|cuda)$)");
  add(Work::DeviceWait, R"(^torch/(cuda|accelerator)/.*:synchronize$)");
  add(Work::Optimizer,
      R"(^torch/optim/|^torch/nn/utils/clip_grad\.py|^torch/(cuda/)?amp/grad_scaler\.py|^torch/.*:zero_grad$)"
      R"(|^\w+/(\w+/)*optim(izers?|ization)?(/\w+)?\.py:(step|zero_grad)$)"
      R"(|^(timm/utils/model_ema|ema_pytorch/\w+|torch_ema/ema)\.py:update$)");
  add(Work::Backward,
      R"(^torch/autograd/__init__\.py:(backward|grad)$|^torch/_tensor\.py:backward$)");
  add(Work::LoaderWait, R"(^torch/utils/data/dataloader\.py)");

  add(Work::Compile,
      R"(^tensorflow/.*/tracing_compilation\.py:_create_concrete_function)"
      R"(|^jax/_src/(compiler\.py:compile_or_get_cached|interpreters/mlir\.py:lower_jaxpr_to_module))");
  add(Work::Checkpoint,
      R"(^tensorflow/python/(checkpoint/|training/saver\.py|saved_model/save\.py).*:_?(save|write)$)"
      R"(|^(tf_)?keras/src/(callbacks/(model_checkpoint|backup_and_restore)\.py|.*:(_?save_(model|weights)|export)$))"
      R"(|^orbax/checkpoint/|^flax/(serialization|training/checkpoints)\.py|^equinox/_serialisation\.py)"
      R"(|lightning\w*/.*callbacks/model_checkpoint\.py)");
  add(Work::Logging,
      R"(^tensorflow/python/(ops/summary_ops_v2\.py|summary/)|^(clu/metric_writers|flax/metrics)/)"
      R"(|^(tf_)?keras/src/(callbacks/(tensorboard|csv_logger|progbar_logger|remote_monitor)|utils/progbar)\.py)"
      R"(|lightning\w*/.*(core/module\.py:log(_dict)?$|logger_connector/|callbacks/progress/))"
      R"(|^transformers/(trainer\.py:log$|integrations/integration_utils\.py:on_log$))");
  add(Work::LoaderWait,
      R"(^tensorflow/python/data/ops/iterator_ops\.py:(_next_internal|get_next_as_optional)$)");
  add(Work::Optimizer, R"(^(tf_)?keras/src/optimizers/|^optax/|^jax/example_libraries/optimizers)");
  add(Work::Backward, R"(^tensorflow/python/eager/backprop\.py:gradient$)");
  // Preparing data, and `predict`, which sets up a whole pipeline for each call.
  add(Work::Python, R"(^keras/src/(trainers/data_adapters/|backend/\w+/trainer\.py:predict$))"
                    R"(|^tensorflow/python/ops/(gen_io_ops\.py|gen_\w+\.py:decode_))");
  add(Work::Forward,
      R"(^tensorflow/python/(eager/polymorphic_function/|client/session\.py))"
      R"(|^(tf_)?keras/src/(backend/\w+/trainer\.py|engine/training\.py|losses|metrics))");
  return rules;
}

// Also for a PyTorch that was built in place, outside site-packages.
std::string_view library_path(const model::Frame& frame) {
  const std::string_view path = model::import_path(frame.file);
  const std::size_t torch = path.starts_with('/') && !model::is_hook_file(path)
                                ? path.rfind("/torch/")
                                : std::string_view::npos;
  return torch == std::string_view::npos ? path : path.substr(torch + 1);
}

bool is_in(const model::Frame& frame, std::string_view file) { return frame.file.ends_with(file); }

}  // namespace

std::optional<Work> work_of_library(const model::Frame& frame) {
  static const std::vector<LibraryRule> rules = library_rules();
  const std::string name = std::string(library_path(frame)) + ":" + frame.function;
  for (const LibraryRule& rule : rules) {
    if (rule.pattern.found_in(name)) return rule.work;
  }
  return std::nullopt;
}

bool is_tensor_plumbing(const model::Frame& frame) {
  static const Pattern plumbing(
      R"(^(torch|functorch|einops|triton|torchvision/ops)/|^(contextlib|functools|typing)\.py)"
      R"(|^<eval_with_key|/torchinductor_|/c[0-9a-z]{50,}\.py$|/_stoker_hook/)");
  return plumbing.found_in(library_path(frame));
}

bool is_graph_framework(const model::Frame& frame) {
  static const Pattern framework(
      R"(^(tensorflow\w*|(tf_)?keras\w*|sonnet|jax|jaxlib|flax|haiku|equinox|optax|chex)/)");
  static const Pattern host_work(
      R"(^tensorflow/python/(lib/io|data/ops/[^o])|/(preprocessing|datasets)/)"
      R"(|keras/src/utils/(image|numerical|sequence|file)_utils\.py)");
  const std::string_view path = library_path(frame);
  return framework.found_in(path) && !host_work.found_in(path);
}

bool is_host_library(const model::Frame& frame) {
  const std::string_view path = library_path(frame);
  return is_host_package(path.substr(0, path.find_first_of("/.")));
}

bool is_host_package(std::string_view name) {
  static const Pattern host(
      R"(^(numpy|scipy|sklearn|skimage|pandas|polars|pyarrow|PIL|cv2|librosa|soundfile|nltk|h5py)"
      R"(|lmdb|faiss|shapely|rdkit|pycocotools|tokenizers|sentencepiece|mujoco|lz4|zstandard)"
      R"(|json|re|http|urllib3?|requests|copy|random|statistics|subprocess|socket|sqlite3|gzip)"
      R"(|zlib|lzma|bz2|hashlib|zipfile|pickle|difflib|fractions)$)");
  return host.found_in(name);
}

bool is_module_call(const model::Frame& frame) {
  if (frame.function == "__call__")
    return is_in(frame, "keras/src/layers/layer.py") || is_in(frame, "engine/base_layer.py");
  // What JAX differentiates is the model.
  if (is_in(frame, "jax/_src/api.py"))
    return frame.function == "value_and_grad_f" || frame.function == "vjp";
  return is_in(frame, "torch/nn/modules/module.py") && frame.function.ends_with("call_impl");
}

bool is_queue_wait(const model::Frame& frame) {
  return frame.function == "get" && (is_in(frame, "/queue.py") || is_in(frame, "/queues.py"));
}

bool is_thread_wait(const model::Frame& frame) {
  static const Pattern threads(
      R"(^(threading\.py|queue\.py|concurrent/|multiprocessing/|asyncio/|selectors\.py))");
  return threads.found_in(library_path(frame));
}

bool is_lock_between_processes(const model::Frame& frame) {
  static const Pattern locks(
      R"(^(multiprocessing/(synchronize|managers)\.py|filelock/|fasteners/|portalocker/).*:(__enter__|_?acquire|lock)$)");
  return locks.found_in(std::string(library_path(frame)) + ":" + frame.function);
}

int bootstrap_frame(const model::Stack& stack) {
  for (int i = static_cast<int>(stack.size()) - 1; i >= 0; --i) {
    if (stack[i]->function.starts_with("_bootstrap") && is_thread_wait(*stack[i])) return i;
  }
  return -1;
}

int fetch_frame(const model::Stack& stack) {
  // A forked worker's stack begins with the frames that its parent had.
  int found = -1;
  for (int i = static_cast<int>(stack.size()) - 1; i >= 0; --i) {
    if (is_in(*stack[i], "torch/utils/data/_utils/worker.py")) break;
    if (is_in(*stack[i], "torch/utils/data/_utils/fetch.py")) found = i;
    if (is_in(*stack[i], "tensorflow/python/ops/script_ops.py") && stack[i]->function == "__call__")
      found = i;
  }
  return found;
}

int loading_frame(const model::Stack& stack) {
  if (const int fetch = fetch_frame(stack); fetch >= 0) return fetch;
  const int first = bootstrap_frame(stack);
  const bool is_at_work = first >= 0 && is_in(*stack[first], "/threading.py") &&
                          !is_thread_wait(*stack.back()) &&
                          model::innermost_user_frame(stack, first) >= 0;
  return is_at_work ? first : -1;
}

// Of all that a fetch calls, the hook wraps only collate_fn.
bool is_in_collate(const model::Stack& from_fetch) {
  if (from_fetch.size() < 2 || !is_in(*from_fetch[0], "/fetch.py")) return false;
  if (model::is_hook_file(from_fetch[1]->file)) return true;
  // Without the hook there are only names. Items never come from a callable object.
  const model::Frame& called = *from_fetch[1];
  return contains(called.function, "collate") || contains(called.file, "collat") ||
         called.function == "__call__" || called.function == "<lambda>";
}

bool is_in_sampler(const model::Stack& stack) {
  if (fetch_frame(stack) >= 0) return false;
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (!is_in(*stack[i], "torch/utils/data/dataloader.py")) continue;
    if (stack[i]->function == "_next_index") return true;
    const bool starts_pass = stack[i]->function == "__init__" || stack[i]->function == "_reset";
    if (starts_pass && i + 1 < stack.size() && stack[i + 1]->function == "__iter__") return true;
  }
  return false;
}

bool is_in_collective(const model::Stack& stack) {
  static const Pattern collective(
      R"(torch/distributed/(distributed_c10d|c10d_logger|_functional_collectives)\.py)"
      R"(|torch/distributed/utils\.py:_(verify_param|sync_)|parallel/distributed\.py:_(distributed_broadcast|sync_|pre_forward$))"
      R"(|/pipelining/schedules\.py:_(wait_)?batch_p2p|/_fsdp_collectives\.py:_wait_all_gather)"
      R"(|/deepspeed/(comm/|runtime/pipe/p2p\.py|runtime/zero/partition_parameters\.py:wait$))");
  // A call to one of PyTorch's operators has a frame or two of its own.
  const auto caller = std::find_if(stack.rbegin(), stack.rend(), [](const model::Frame* frame) {
    return !is_in(*frame, "torch/_ops.py") && !model::is_hook_file(frame->file);
  });
  return caller != stack.rend() && collective.found_in((*caller)->file + ":" + (*caller)->function);
}

bool is_decoding(const model::Frame& frame) {
  static const Pattern decoder(
      R"(^(PIL/(ImageFile|\w+Plugin)\.py|PIL/Image\.py:(open|load|convert|_open_core)$)"
      R"(|numpy/lib/_?(npyio|format)|zipfile|soundfile|wave\.py|scipy/io/|torchaudio/(_?backend|_?io|_torchcodec)|torchcodec/|torchvision/io/))");
  return decoder.found_in(std::string(library_path(frame)) + ":" + frame.function);
}

model::Place library_place(const model::Stack& stack) {
  for (int i = static_cast<int>(stack.size()) - 1; i > model::innermost_user_frame(stack); --i) {
    if (!model::is_hook_file(stack[i]->file) && !is_in(*stack[i], "autograd/profiler.py"))
      return {.library = *stack[i]};
  }
  return {};
}

}  // namespace stoker::attribution
