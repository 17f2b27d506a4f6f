#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/frameworks/causes.h"
#include "diagnose/frameworks/overhead.h"
#include "diagnose/frameworks/settings.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose::frameworks {

rules::MaybeFinding eager_step(const Training& training) {
  const std::vector<Charge> charges = overhead_of(training, Overhead::Dispatch);
  if (charges.empty()) return std::nullopt;
  const Framework& framework = training.steps.framework;
  const char* compiler = framework.is_jax() ? "jax.jit" : "tf.function";
  model::Finding finding =
      rules::finding_for("eager-step", "Part of the step runs one operation at a time", training,
                         pointers_to(charges));
  std::string advice = fmt::format("Move this work into the step's {}.", compiler);
  if (framework.eager_gradient) {
    finding.title = "The step runs one operation at a time";
    finding.where = locate(training.run.sources, *framework.eager_gradient);
    finding.evidence = {
        fmt::format("{} per step goes on dispatching operations in Python, between their kernels",
                    format_ms(*finding.cost_ms))};
    advice = fmt::format(
        "Put the whole step (the loss, its gradients and the update) in one function under @{}.",
        compiler);
    if (const auto setting = line_that_sets(
            training.run.sources,
            {R"(\brun_eagerly\s*=\s*[^F\s]|\brun_functions_eagerly\(\s*[^F\s]|\bdisable_jit\()"})) {
      finding.where = setting;
      advice = "Switch this off: it is for debugging, and stops the step from being compiled.";
    }
  }
  // Compiling reorders sums, and runs any Python in the step only once.
  finding.fixes.push_back({advice, true});
  return finding;
}

}  // namespace stoker::diagnose::frameworks
