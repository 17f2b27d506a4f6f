#include "diagnose/frameworks/frameworks.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/frameworks/advice.h"
#include "diagnose/frameworks/background.h"
#include "diagnose/frameworks/causes.h"
#include "diagnose/frameworks/trainers.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::frameworks {
namespace {

bool blames_threads(const model::Finding& finding) {
  return finding.cause == "thread-oversubscription";
}

// The host and storage come first, as for any loader. The other general rules assume workers.
void explain_pipelines(const Training& training, std::vector<model::Finding>& findings) {
  for (const Loader& loader : training.loaders) {
    if (!loader.is_tf_data) continue;
    const rules::Input input = rules::input_of(training, loader);
    const rules::MaybeFinding starved = rules::starved_workers(input);
    if (input.wait_ms <= 0 || (starved && !blames_threads(*starved)) ||
        (!starved && rules::slow_storage(input)))
      continue;
    std::erase_if(findings,
                  [&](const model::Finding& each) { return each.cost_ms == input.wait_ms; });
    if (rules::MaybeFinding finding = slow_pipeline(input)) findings.push_back(std::move(*finding));
  }
}

// Each call builds and traces a pipeline of its own, which shows as several causes at one line.
void merge_costs_of_predict(const Training& training, std::vector<model::Finding>& findings) {
  for (const Loader& loader : training.loaders) {
    const std::optional<model::Location>& where = loader.summary.where;
    if (!loader.is_tf_data || !where || !contains(where->text, ".predict(") ||
        loader.passes * 2 <= loader.batches)
      continue;
    double cost_ms = 0;
    std::erase_if(findings, [&](const model::Finding& each) {
      const bool is_there = each.where && each.where->frame == where->frame;
      cost_ms += is_there ? each.cost_ms.value_or(0) : 0;
      return is_there;
    });
    findings.push_back({"python-in-step",
                        "predict() builds an input pipeline on every call",
                        cost_ms,
                        where,
                        {"the model's own work is not counted in this"},
                        {{"For a single batch, use predict_on_batch(x), or call the model itself.",
                          false, cost_ms}}});
  }
}

void set_cost(model::Finding& finding, double cost_ms) {
  finding.cost_ms = cost_ms;
  for (model::Fix& fix : finding.fixes) {
    if (fix.saves_at_most_ms > cost_ms) fix.saves_at_most_ms = cost_ms;
  }
}

// These frameworks keep several pools of threads by design, and the loop sleeps while they work.
// So only other ranks' threads, and workers kept from a CPU, are a cost.
double cost_of_threads_ms(const Training& training) {
  double cost_ms = training.trainers_on_host > 1 ? rules::trainer_cpu_wait_ms(training) : 0;
  for (const Loader& loader : training.loaders) {
    if (loader.is_tf_data) continue;
    const rules::Input input = rules::input_of(training, loader);
    const rules::MaybeFinding starved = rules::starved_workers(input);
    if (starved && blames_threads(*starved)) cost_ms += input.wait_ms;
  }
  return cost_ms;
}

// Some of the model's time is the framework's overhead. On a GPU only its idle part costs anything.
void add_overheads(const Training& training, std::vector<model::Finding>& findings) {
  double left_ms = exposed_ms(
      training.ledger.where([](const Charge& each) { return is_model_work(each.work); }));
  const std::size_t general = findings.size();
  for (const auto rule : {python_in_graph, eager_step, costly_feeds, tiny_calls}) {
    rules::MaybeFinding finding = rule(training);
    if (!finding) continue;
    const double cost_ms = std::min(finding->cost_ms.value_or(0), left_ms);
    if (cost_ms < threshold::kWorthANote * training.step_ms) continue;
    left_ms -= cost_ms;
    set_cost(*finding, cost_ms);
    findings.push_back(std::move(*finding));
  }
  // These charge for the same time without knowing what it goes on.
  for (std::size_t i = 0; i < general; ++i) {
    model::Finding& finding = findings[i];
    if ((finding.cause == "launch-bound" || finding.cause == "cpu-fallback") &&
        finding.cost_ms > left_ms)
      set_cost(finding, left_ms);
  }
}

}  // namespace

void adapt_findings(const Training& training, std::vector<model::Finding>& findings) {
  if (training.trace != nullptr) return;
  explain_pipelines(training, findings);
  merge_costs_of_predict(training, findings);
  if (!training.steps.framework.is_pytorch()) {
    for (model::Finding& finding : findings) {
      if (blames_threads(finding)) set_cost(finding, cost_of_threads_ms(training));
      reword_fixes(training, finding);
    }
    add_overheads(training, findings);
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
  if (background_work(training.run.stacks, training.process, training.steps, window).guessed >
      threshold::kMostly * window.length()) {
    return "JAX finishes each step before the loop calls the next, so the loop sets the pace, "
           "but by how much could not be measured";
  }
  return "";
}

}  // namespace stoker::diagnose::frameworks
