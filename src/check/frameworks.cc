#include <fmt/core.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/text.h"
#include "check/check.h"

namespace stoker::check {
namespace {

// It prints "name key value" lines: what the packages' files say at once, and then what the
// frameworks themselves do, since importing them may take longer than there is.
constexpr const char* kQuestions = R"python(
import sys
del sys.path[0]
import importlib.util, os, re
from importlib import metadata
def say(*words):
    print(*words, flush=True)
def version(*names):
    for name in names:
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            pass
say("python path", sys.executable)
found = {
    "torch": version("torch"),
    "tensorflow": version("tensorflow", "tensorflow-cpu", "tf-nightly"),
    "jax": version("jax"),
}
for name in filter(found.get, found):
    say(name, "version", found[name])
if found["torch"]:
    text = open(os.path.dirname(importlib.util.find_spec("torch").origin) + "/version.py").read()
    built = re.search(r"^(cuda|hip)\b.*= *['\"]([\d.]+)", text, re.M)
    say("torch", *(built.groups() if built else ("cuda", "none")))
if version("tensorflow-cpu"):
    say("tensorflow cuda none")
if found["jax"] and not version("jax-cuda13-plugin", "jax-cuda12-plugin"):
    say("jax cuda none")
counts = {
    "torch": lambda torch: torch.cuda.device_count() * torch.cuda.is_available(),
    "tensorflow": lambda tf: len(tf.config.list_physical_devices("GPU")),
    "jax": lambda jax: sum(each.platform != "cpu" for each in jax.devices()),
}
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
for name in filter(found.get, found) if sys.argv[1] == "gpus" else ():
    try:
        say(name, "gpus", counts[name](__import__(name)))
    except Exception as error:
        say(name, "error", str(error).partition("\n")[0])
)python";

model::Check check_framework(const std::string& name, std::map<std::string, std::string> facts,
                             const probe::GpuInventory& inventory) {
  using model::Fitness;
  const std::string subject = name + " " + facts["version"];
  const auto verdict = [&](Fitness fitness, const std::string& text, std::string fix = "") {
    return model::Check{"framework", fitness, subject + text, std::move(fix)};
  };
  if (facts.contains("error"))
    return verdict(Fitness::Problem, " fails: " + mask_secrets(facts["error"]));
  if (parse_integer(facts["gpus"]) > 0)
    return verdict(Fitness::Ok, " can use " + facts["gpus"] + " of the GPUs");
  if (inventory.gpus.empty())
    return verdict(Fitness::Ok, facts.contains("hip") ? ", for ROCm" : " will run on the CPU");
  if (facts["cuda"] == "none")
    return verdict(Fitness::Problem, " is a CPU-only build, and cannot use the GPUs",
                   "Install a build for CUDA.");
  const int driver = inventory.cuda_version / 1000;
  if (driver > 0 && parse_integer(split(facts["cuda"], '.').front()) > driver) {
    return verdict(Fitness::Problem,
                   fmt::format(" needs CUDA {}, and driver {} runs up to {}", facts["cuda"],
                               inventory.driver, driver),
                   fmt::format("Install a build for CUDA {}, or update the driver.", driver));
  }
  if (facts["gpus"] == "0")
    return verdict(Fitness::Problem, " finds no GPU",
                   "Check CUDA_VISIBLE_DEVICES, and that its CUDA libraries are installed.");
  return verdict(Fitness::Unknown,
                 (facts["cuda"].empty() ? "" : " is built for CUDA " + facts["cuda"] + ", and") +
                     " did not start in time to try the GPUs");
}

}  // namespace

void ask_python(bool tries_gpus) {
  for (const char* python : {"python", "python3"})
    execlp(python, python, "-c", kQuestions, tries_gpus ? "gpus" : "no", nullptr);
}

Checks check_frameworks(const std::string& answers,
                        const std::optional<probe::GpuInventory>& inventory) {
  std::map<std::string, std::map<std::string, std::string>> facts;
  for (const std::string_view line : split(answers, '\n')) {
    const std::vector<std::string_view> parts = words(line);
    if (parts.size() > 2)
      facts[std::string(parts[0])][std::string(parts[1])] =
          line.substr(parts[2].data() - line.data());
  }
  if (!facts.contains("python"))
    return {{"framework", model::Fitness::Unknown, "no Python on the PATH answered"}};
  Checks checks;
  for (const char* name : {"torch", "tensorflow", "jax"}) {
    if (!facts.contains(name)) continue;
    checks.push_back(
        inventory || parse_integer(facts[name]["gpus"]) > 0
            ? check_framework(name, facts[name], inventory.value_or(probe::GpuInventory{}))
            : model::Check{"framework", model::Fitness::Unknown,
                           fmt::format("{} {}", name, facts[name]["version"])});
  }
  if (!checks.empty()) return checks;
  return {{"framework", model::Fitness::Warning,
           facts["python"]["path"] + " has no PyTorch, TensorFlow or JAX",
           "Activate the job's environment first."}};
}

}  // namespace stoker::check
