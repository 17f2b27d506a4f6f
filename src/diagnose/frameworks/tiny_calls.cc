#include <fmt/core.h>

#include "base/units.h"
#include "diagnose/frameworks/causes.h"
#include "diagnose/frameworks/overhead.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::frameworks {

rules::MaybeFinding tiny_calls(const Training& training) {
  if (const std::vector<Charge> runs = overhead_of(training, Overhead::BriefRun); !runs.empty()) {
    model::Finding finding = rules::finding_for(
        "launch-bound", "The loop makes many tiny Session.run calls", training, pointers_to(runs));
    finding.evidence.push_back(fmt::format("{} runs per step take under 1 ms each",
                                           format_number(brief_runs_per_step(training))));
    finding.fixes.push_back(
        {"Fetch all that a step needs in one Session.run, for the whole batch at once.", false,
         finding.cost_ms});
    return finding;
  }

  // Every compiled step has to be called, so only a large share is a fault.
  constexpr double kLargeShare = 1.0 / 3;
  const std::vector<Charge> calls = overhead_of(training, Overhead::Call);
  model::Finding finding = rules::finding_for(
      "launch-bound", "Each compiled call does too little for what it costs to make", training,
      pointers_to(calls));
  for (const Loader& loader : training.loaders) {
    const rules::Input input = rules::input_of(training, loader);
    if (is_price_of_asking(input)) *finding.cost_ms += input.wait_ms;
  }
  if (*finding.cost_ms < kLargeShare * training.step_ms) return std::nullopt;
  finding.fixes = {
      {training.steps.framework.is_jax() ? "Do more in each call: several steps in a jax.lax.scan, "
                                           "or steps_per_execution in Keras."
                                         : "Do more in each call: steps_per_execution in Keras, or "
                                           "a loop inside the tf.function.",
       false, finding.cost_ms},
      {"Use a larger batch.", true}};
  return finding;
}

}  // namespace stoker::diagnose::frameworks
