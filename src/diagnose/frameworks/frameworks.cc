#include "diagnose/frameworks/frameworks.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/frameworks/background.h"
#include "diagnose/frameworks/causes.h"
#include "diagnose/frameworks/trainers.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::frameworks {
namespace {

// The general rules have measured each wait, and ruled out the host and storage.
void explain_pipelines(const Training& training, std::vector<model::Finding>& findings) {
  for (model::Finding& finding : findings) {
    if (finding.cause != "slow-item" && finding.cause != "too-few-workers") continue;
    const double wait_ms = finding.cost_ms.value_or(0);
    const auto misfit = [&](const Loader& loader) {
      return std::abs(rules::input_of(training, loader).wait_ms - wait_ms);
    };
    const auto loader =
        std::min_element(training.loaders.begin(), training.loaders.end(),
                         [&](const Loader& a, const Loader& b) { return misfit(a) < misfit(b); });
    if (loader != training.loaders.end() && loader->is_tf_data)
      finding = slow_pipeline(rules::input_of(training, *loader), wait_ms);
  }
}

void reword_fixes(const Training& training, model::Finding& finding) {
  const bool is_jax = training.steps.framework.is_jax();
  const bool has_data_loader = !training.loaders.empty() && !training.loaders.front().is_tf_data;
  std::erase_if(finding.fixes, [&](const model::Fix& fix) {
    return !has_data_loader && contains(fix.summary, "num_workers");
  });
  for (model::Fix& fix : finding.fixes) {
    if (contains(fix.summary, "torch.distributed.checkpoint")) {
      fix.summary =
          is_jax ? "Write in the background, with Orbax's AsyncCheckpointer or a thread."
                 : "Write in the background, with tf.train.CheckpointOptions(enable_async=True).";
    } else if (contains(fix.summary, "into the Dataset") && !has_data_loader) {
      fix.summary = is_jax
                        ? "Do it for the whole batch in array operations, best inside the jax.jit "
                          "function, do it less often, or prepare batches in other processes."
                        : "Do it for the whole batch in tensor operations, do it less often, or "
                          "move work on the data into a tf.data map.";
    }
  }
}

}  // namespace

void adapt_findings(const Training& training, std::vector<model::Finding>& findings) {
  if (training.trace != nullptr) return;
  explain_pipelines(training, findings);
  if (!training.steps.framework.is_pytorch()) {
    for (model::Finding& finding : findings) reword_fixes(training, finding);
    for (const auto rule : {eager_step, costly_feeds, tiny_calls, python_in_graph}) {
      if (rules::MaybeFinding finding = rule(training)) findings.push_back(std::move(*finding));
    }
  }
  name_trainer_arguments(training, findings);
  rules::grade(findings, training.step_ms);
}

std::string doubt_of_health(const Training& training) {
  if (const model::Note* hidden = training.process.last_note_on("hidden_input")) {
    return "the step waits for its input inside the graph, where that could not be timed: " +
           hidden->text("why") + "; --trace-steps 5 would show it";
  }
  if (!training.steps.framework.is_jax()) return "";
  const Interval window = training.steady.window;
  if (background_work(training.process, training.steps, window).guessed >
      threshold::kMostly * window.length()) {
    return "JAX finishes each step before the loop calls the next, so the loop sets the pace, "
           "but by how much could not be measured";
  }
  return "";
}

}  // namespace stoker::diagnose::frameworks
