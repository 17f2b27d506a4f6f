#include "ingest/traces/kineto.h"

#include <nlohmann/json.hpp>

#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker::ingest {
namespace {

using model::HostKind;

constexpr std::size_t kMostStackTextBytes = 32 << 20;

// PyTorch cuts the installation's folder from paths, which hides that a file is a library's.
std::string with_library_root(std::string_view file) {
  static const Pattern library(
      R"(^(torch\w*|functorch|triton|numpy|scipy|pandas|sklearn|PIL|cv2|tqdm|transformers|accelerate)"
      R"(|diffusers|deepspeed|peft|timm|\w*lightning\w*|einops|wandb|tensorboardX?|matplotlib|datasets)"
      R"(|safetensors|hydra|ray|click|absl|logging|multiprocessing|concurrent|asyncio|json|importlib)"
      R"(|collections|re|ctypes|unittest|_pytest|pluggy|IPython|ipykernel)/)"
      R"(|^(threading|queue|contextlib|functools|typing|runpy|selectors|socket|subprocess|copy|pickle)"
      R"(|random|enum|abc|os|inspect|warnings|dataclasses|weakref|_\w+|posixpath|pathlib|gzip|zipfile)"
      R"(|shutil|traceback|statistics|hmac|tempfile)\.py$)");
  return (library.found_in(file) ? "/site-packages/" : "") + std::string(file);
}

}  // namespace

bool KinetoEvents::may_remember(std::string_view text) {
  bytes_remembered_ += text.size();
  return bytes_remembered_ < kMostStackTextBytes;
}

// From "train.py(42): main".
std::optional<model::FrameId> KinetoEvents::frame_of(std::string_view text) {
  const std::size_t close = text.find("): ");
  const std::size_t open = text.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
  if (const auto known = frames_.find(text); known != frames_.end()) return known->second;
  if (!may_remember(text)) return std::nullopt;
  std::optional<model::FrameId> frame;
  if (const auto line = parse_integer<int>(text.substr(open + 1, close - open - 1))) {
    frame = builder_.trace().stacks.intern({with_library_root(mask_urls(text.substr(0, open))),
                                            *line, mask_urls(text.substr(close + 3))});
  }
  return frames_[std::string(text)] = frame;
}

model::StackId KinetoEvents::stack_of(std::string_view innermost_first) {
  if (const auto known = stacks_.find(innermost_first); known != stacks_.end())
    return known->second;
  model::StackId stack = model::kNoStack;
  if (!may_remember(innermost_first)) return stack;
  const std::vector<std::string_view> frames = split(innermost_first, ';');
  for (auto text = frames.rbegin(); text != frames.rend(); ++text) {
    if (const auto frame = frame_of(trim(*text)))
      stack = builder_.trace().stacks.push(stack, *frame);
  }
  return stacks_[std::string(innermost_first)] = stack;
}

std::uint32_t KinetoEvents::operands_of(const TraceEvent& event) {
  if (event.shapes.empty()) return 0;
  key_.assign(event.shapes).append(event.types);
  if (const auto known = operands_.find(key_); known != operands_.end()) return known->second;
  if (!may_remember(key_)) return 0;
  const auto shapes = nlohmann::json::parse(event.shapes, nullptr, false);
  const auto types = nlohmann::json::parse(event.types, nullptr, false);
  std::vector<model::Operand>& operands = builder_.trace().operands.emplace_back();
  for (std::size_t i = 0; shapes.is_array() && i < shapes.size(); ++i) {
    model::Operand& operand = operands.emplace_back();
    for (const auto& size : shapes[i]) {
      if (size.is_number_integer()) operand.shape.push_back(size);
    }
    if (types.is_array() && i < types.size() && types[i].is_string()) operand.type = types[i];
  }
  return operands_[key_] = builder_.trace().operands.size() - 1;
}

void KinetoEvents::add_operator(const TraceEvent& event, HostKind kind) {
  const std::uint16_t thread = builder_.thread(event.process, event.thread);
  if (event.name.starts_with("ProfilerStep#"))
    return builder_.add(HostKind::Step, thread, "", event.time);
  // Old traces have one category for operators and labels.
  const bool names_an_operator = contains(event.name, "::") || contains(event.name, "Backward");
  if (event.category != "cpu_op" ? !names_an_operator : contains(event.name, "#"))
    kind = HostKind::Annotation;
  builder_.add(kind, thread, event.name, event.time, stack_of(event.call_stack), operands_of(event),
               event.sequence);
}

bool KinetoEvents::add(const TraceEvent& event) {
  const std::string_view category = event.category;
  const auto add_to_device = [&](model::DeviceKind kind) {
    const int device = event.device.value_or(parse_integer<int>(event.process).value_or(0));
    builder_.add(kind, device, builder_.thread(event.process, event.thread), event.name, event.time,
                 event.correlation, event.bytes);
  };
  if (category == "cpu_op" || category == "Operator" || event.process == "CPU functions") {
    add_operator(event, HostKind::Operator);
  } else if (category == "user_annotation") {
    add_operator(event, HostKind::Annotation);
  } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
    builder_.add(HostKind::Runtime, builder_.thread(event.process, event.thread), event.name,
                 event.time, event.correlation);
  } else if (category == "kernel" || category == "Kernel") {
    add_to_device(kind_of_kernel(event.name));
  } else if (category == "gpu_memcpy" || category == "Memcpy") {
    add_to_device(kind_of_copy(event.name));
  } else if (category == "gpu_memset" || category == "Memset") {
    add_to_device(model::DeviceKind::Fill);
  } else if (category == "python_function") {
    static const Pattern module(R"(^nn\.Module: (\w+?)(?:_\d+)?$)");
    if (const auto named =
            event.name.starts_with("nn.") ? module.groups_in(event.name) : std::nullopt)
      builder_.add(HostKind::Module, builder_.thread(event.process, event.thread), named->front(),
                   event.time);
    else if (const auto frame = frame_of(event.name))
      builder_.add(HostKind::Python, builder_.thread(event.process, event.thread), "", event.time,
                   *frame);
  } else {
    return false;
  }
  builder_.trace().from_pytorch = true;
  return true;
}

}  // namespace stoker::ingest
