#include "settings/settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace stoker::settings {
namespace {

constexpr std::string_view kLoaderPrefix = "loader.";
const std::vector<std::string_view> kTrueOrFalse = {"true", "false"};

const Setting kSettings[] = {
    {"loader.num_workers", {}, 0, 512, Changes::DrawsAndOrder, "num_workers={}"},
    {"loader.prefetch_factor", {}, 1, 1024, Changes::Nothing, "prefetch_factor={}"},
    {"loader.persistent_workers", kTrueOrFalse, 0, 0, Changes::LaterEpochs,
     "persistent_workers={}"},
    {"loader.pin_memory", kTrueOrFalse, 0, 0, Changes::Nothing, "pin_memory={}"},
    {"loader.native", kTrueOrFalse, 0, 0, Changes::DrawsAndPixels,
     "stoker.Loader, with the transforms of the same names, in place of the DataLoader"},
    {"threads.torch", {}, 1, 4096, Changes::Rounding, "torch.set_num_threads({})"},
    {"threads.blas",
     {},
     1,
     4096,
     Changes::Rounding,
     "export OPENBLAS_NUM_THREADS={0} NUMEXPR_NUM_THREADS={0}"},
    {"threads.opencv", {}, 0, 4096, Changes::Nothing, "cv2.setNumThreads({})"},
    {"cpu.pin", kTrueOrFalse, 0, 0, Changes::Rounding,
     "stoker run --pin, or the lines that --pin --dry-run prints"},
    {"gc.freeze", kTrueOrFalse, 0, 0, Changes::Nothing,
     "gc.freeze(), once the data and the model are built"},
    {"gc.threshold", {}, 1, 1'000'000'000, Changes::Nothing, "gc.set_threshold({})"},
    {"gc.collect_interval_s",
     {},
     1,
     1'000'000,
     Changes::Nothing,
     "call gc.collect() at most once in {} s"},
    {"debug.anomaly_detection",
     {"false"},
     0,
     0,
     Changes::Nothing,
     "torch.autograd.set_detect_anomaly({})"},
    {"debug.launch_blocking", {"false"}, 0, 0, Changes::Nothing, "unset CUDA_LAUNCH_BLOCKING"},
    {"model.precision",
     {"tf32", "bf16"},
     0,
     0,
     Changes::Arithmetic,
     "run the forward pass under torch.autocast(device_type, torch.bfloat16)",
     true},
    {"model.channels_last", kTrueOrFalse, 0, 0, Changes::Arithmetic,
     "x = x.to(memory_format=torch.channels_last), for each batch", true},
    {"model.compile", kTrueOrFalse, 0, 0, Changes::Arithmetic, "model.compile()", true},
    {"optimizer.fused", kTrueOrFalse, 0, 0, Changes::Arithmetic, "make the optimizer with fused={}",
     true},
    {"cudnn.benchmark", kTrueOrFalse, 0, 0, Changes::Arithmetic,
     "torch.backends.cudnn.benchmark = {}", true},
    {"malloc.keep", kTrueOrFalse, 0, 0, Changes::Nothing,
     "export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=68719476736", true},
};

// Where a value or a trainer library has an edit of its own.
constexpr std::tuple<std::string_view, std::string_view, model::Style, std::string_view>
    kOwnEdits[] = {
        {"model.precision", "tf32", model::Style::Loop,
         "torch.set_float32_matmul_precision(\"high\")"},
        {"model.precision", "tf32", model::Style::Lightning,
         "torch.set_float32_matmul_precision(\"high\")"},
        {"model.precision", "tf32", model::Style::Trainer, "TrainingArguments(tf32=True)"},
        {"model.precision", "bf16", model::Style::Lightning, "Trainer(precision=\"bf16-mixed\")"},
        {"model.precision", "bf16", model::Style::Trainer, "TrainingArguments(bf16=True)"},
        {"model.compile", "true", model::Style::Trainer, "TrainingArguments(torch_compile=True)"},
        {"optimizer.fused", "true", model::Style::Trainer,
         "TrainingArguments(optim=\"adamw_torch_fused\")"},
};

bool is_place(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  return colon != std::string_view::npos && colon > 0 && !contains(text, "=") &&
         text.find('\0') == std::string_view::npos &&
         parse_integer<int>(text.substr(colon + 1)) > 0;
}

}  // namespace

std::span<const Setting> all_settings() { return kSettings; }

Key parse_key(std::string_view key) {
  std::string name(key);
  std::string loader;
  if (const std::size_t dot = key.rfind('.');
      key.starts_with(kLoaderPrefix) && dot > kLoaderPrefix.size()) {
    loader = key.substr(kLoaderPrefix.size(), dot - kLoaderPrefix.size());
    name = fmt::format("loader{}", key.substr(dot));
    if (!is_place(loader)) {
      throw Error(fmt::format("{}: name a loader by the line that makes it, as in {}", key,
                              key_for_loader("loader.num_workers", "train.py:23")));
    }
  }
  std::vector<std::string> names;
  for (const Setting& setting : kSettings) {
    if (setting.name == name) return {setting, loader};
    names.emplace_back(setting.name);
  }
  throw Error(fmt::format("{} is not a setting; there are {}", key, join(names, ", ")));
}

std::string parse_value(std::string_view key, std::string_view value) {
  const Setting& setting = parse_key(key).setting;
  if (setting.choices.empty()) {
    const std::optional<int> number = parse_integer<int>(value);
    if (number >= setting.least && number <= setting.most) return std::to_string(*number);
    throw Error(fmt::format("{} must be a whole number from {} to {}, not '{}'", key, setting.least,
                            setting.most, value));
  }
  const std::string_view choice = value == "False" || value == "0"  ? "false"
                                  : value == "True" || value == "1" ? "true"
                                                                    : value;
  if (std::ranges::count(setting.choices, choice) > 0) return std::string(choice);
  throw Error(
      fmt::format("{} must be {}, not '{}'", key, fmt::join(setting.choices, " or "), value));
}

std::map<std::string, std::string> parse_assignments(std::string_view text) {
  std::map<std::string, std::string> found;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string_view::npos)
      throw Error(fmt::format("'{}' is not NAME=VALUE, such as loader.num_workers=4", part));
    found[std::string(trim(part.substr(0, equals)))] = trim(part.substr(equals + 1));
  }
  return found;
}

std::string describe(const Settings& settings) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : settings) parts.push_back(fmt::format("{}={}", key, value));
  return join(parts, ",");
}

std::string key_for_loader(std::string_view name, std::string_view loader) {
  if (loader.empty() || !name.starts_with(kLoaderPrefix)) return std::string(name);
  return fmt::format("loader.{}.{}", loader, name.substr(kLoaderPrefix.size()));
}

bool addresses(std::string_view loader, std::string_view file, int line) {
  const std::string place = fmt::format("/{}:{}", file, line);
  if (loader.starts_with("./")) loader.remove_prefix(2);
  return place.ends_with(fmt::format("/{}", loader));
}

bool drops_workers(const Settings& settings) {
  return std::any_of(settings.begin(), settings.end(), [](const auto& entry) {
    return entry.first.ends_with(".num_workers") && entry.second == "0";
  });
}

bool changes_results(const Settings& settings) {
  return std::any_of(settings.begin(), settings.end(), [](const auto& entry) {
    return parse_key(entry.first).setting.changes != Changes::Nothing;
  });
}

bool changes_arithmetic(const Settings& settings) {
  return std::ranges::any_of(settings, [](const auto& entry) {
    return parse_key(entry.first).setting.changes == Changes::Arithmetic;
  });
}

std::string source_edit(std::string_view key, std::string_view value, model::Style style) {
  for (const auto& [name, own_value, own_style, edit] : kOwnEdits) {
    if (name == key && own_value == value && own_style == style) return std::string(edit);
  }
  const std::string_view python = value == "true" ? "True" : value == "false" ? "False" : value;
  return fmt::format(fmt::runtime(parse_key(key).setting.edit), python);
}

}  // namespace stoker::settings
