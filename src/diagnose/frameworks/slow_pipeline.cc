#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/frameworks/causes.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/wording.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::frameworks {
namespace {

constexpr double kSpareCore = 0.6;

// The user's lines that add stages of these kinds, in the pipeline's order.
std::vector<model::Location> stages_like(const rules::Input& input, const char* kinds) {
  const Pattern wanted(kinds);
  std::vector<model::Location> stages;
  for (const model::Note* note : input.training.process.notes_on("stage")) {
    const std::optional<model::Frame> place = note->place();
    if (!place || note->integer("id") != input.loader.id || !wanted.found_in(note->text("kind")))
      continue;
    if (std::none_of(stages.begin(), stages.end(), [&](auto& s) { return s.frame == *place; }))
      stages.insert(stages.begin(), locate(input.training.run.sources, *place));
  }
  return stages;
}

bool runs_in(const LoadingProfile::Line* line, std::string_view function_or_file) {
  return line != nullptr &&
         std::any_of(line->stack.begin(), line->stack.end(), [&](const model::Frame* frame) {
           return frame->function == function_or_file || frame->file.ends_with(function_or_file);
         });
}

void blame_python(const rules::Input& input, model::Finding& finding) {
  const Loader& loader = input.loader;
  const LoadingProfile::Line* line = rules::costliest_line(loader);
  const std::vector<model::Location> all_maps = stages_like(input, "Map");
  if (all_maps.size() == 1) finding.where = all_maps.front();
  if (line != nullptr) rules::point_at(*line, input, finding);
  finding.evidence.push_back(
      fmt::format("the pipeline runs {} of Python for each batch, which takes {} to use",
                  format_ms(loader.fetch_ms), format_ms(input.use_ms)));
  // Parallel calls that queue for the GIL are long too, and between them keep one core busy.
  const double batch_ms = input.wait_ms_per_batch() + input.use_ms;
  const bool waits =
      loader.fetch_cpu_ms < threshold::kMostly * std::min(loader.fetch_ms, batch_ms) &&
      loader.profile.cpu_share() < threshold::kMostly;
  const bool generates = runs_in(line, "generator_py_func");
  if (runs_in(line, "py_dataset_adapter.py")) {
    finding.fixes.push_back(
        {waits ? "Load several batches at once: give the PyDataset more workers."
               : "Make it cheaper, or give the PyDataset workers and use_multiprocessing=True.",
         !waits, finding.cost_ms});
  } else if (!waits) {
    finding.fixes = {
        {"Write it in NumPy's or TensorFlow's operations, for the whole batch: Python runs on one "
         "thread at a time, whatever num_parallel_calls says.",
         false, finding.cost_ms},
        {"If nothing up to here is random, put .cache() after it.", false, finding.cost_ms}};
    return;
  } else if (generates) {
    finding.fixes.push_back(
        {"Have the generator yield only names, and load them in a map with num_parallel_calls.",
         false, finding.cost_ms});
  } else {
    const std::vector<model::Location> maps = stages_like(input, "^Map$");
    if (maps.size() == 1) finding.where = maps.front();
    finding.fixes.push_back(
        {"Give the map num_parallel_calls, or more of them: its calls mostly wait.", false,
         finding.cost_ms});
  }
  if (!waits) return;
  finding.cause = "too-few-workers";
  finding.title = "The input pipeline waits for too few items at a time";
}

// TensorFlow's own threads have no Python stacks, so a stage is named only if it is the only one.
void blame_stages(const rules::Input& input, model::Finding& finding) {
  static const Pattern calls_keras(R"(\.(fit|evaluate|predict)\()");
  if (const auto& source = input.loader.summary.where;
      source && calls_keras.found_in(source->text)) {
    finding.title = "Keras is slow to cut the arrays into batches";
    finding.fixes.push_back(
        {"Pass a tf.data pipeline that is built once and repeats, with steps_per_epoch; or use "
         "larger batches.",
         true, finding.cost_ms});
    return;
  }
  const std::vector<model::Location> working = stages_like(input, "Map|Interleave|Filter");
  const std::vector<model::Location> serial = stages_like(input, "^(Map|FlatMap|Interleave)$");
  if (working.size() == 1) {
    finding.where = working.front();
  } else if (!working.empty()) {
    std::vector<std::string> places;
    places.reserve(working.size());
    for (const model::Location& stage : working) places.push_back(rules::short_place(stage.frame));
    finding.evidence.push_back(fmt::format(
        "its work is done at {}; --trace-steps 5 times each stage", join(places, ", ")));
  }
  const model::HostSummary& host = input.training.host;
  const double used = host.job_cores.value_or(1);
  const double idle = host.cores.value_or(0) - used - host.other_cores.value_or(0);
  if (used < threshold::kMostly && idle >= kSpareCore) {
    finding.evidence.push_back(fmt::format(
        "the job uses {:.1f} cores, so the pipeline is waiting too, perhaps for storage", used));
    finding.fixes.push_back(
        {"Read several files at once (num_parallel_reads, or interleave with num_parallel_calls), "
         "or copy the data to a local disk.",
         true, finding.cost_ms});
    return;
  }
  if (!serial.empty() && idle >= kSpareCore) {
    finding.cause = "too-few-workers";
    finding.title = "The input pipeline works on one item at a time";
    if (serial.size() == 1) finding.where = serial.front();
    finding.fixes.push_back(
        {fmt::format("Give map and interleave num_parallel_calls=tf.data.AUTOTUNE ({:.1f} of {} "
                     "cores are idle).",
                     idle, format_number(*host.cores)),
         true, finding.cost_ms});
  }
  finding.fixes.push_back(
      {"Do less for each item: .cache() after the stages that are not random, and .batch() before "
       "a map that can take whole batches.",
       false, finding.cost_ms});
}

// Each operation of the loop's lets go of the GIL, and a pipeline in Python then keeps it for a
// while. The ledger has this as the model's time.
double gil_stall_ms(const rules::Input& input) {
  const Training& training = input.training;
  if (&input.loader != &training.loaders.front() || input.loader.fetch_ms <= 0 ||
      !training.device_name.empty())
    return 0;
  // Other loops wait for their kernels between spans too, and that cannot be told apart.
  const Framework& framework = training.steps.framework;
  if (framework.kind != Framework::Kind::TensorFlow || framework.eager_gradient) return 0;
  std::vector<Interval> gaps;
  for (const Segment& segment : training.segments) {
    if (segment.phase.is_gap()) gaps.push_back(segment.time);
  }
  std::vector<Interval> ticks;
  for (const model::Sample& sample : training.process.samples) {
    if (sample.thread != training.steps.thread && sample.gil == model::Gil::Held)
      ticks.push_back({sample.time - kMillisecond, sample.time + kMillisecond});
  }
  const IntervalSet held = IntervalSet(std::move(ticks)).within(IntervalSet(std::move(gaps)));
  std::set<model::StackId> in_model;
  for (const Charge* charge : training.ledger.of(Work::Forward)) in_model.insert(charge->stack);
  int samples = 0;
  int stalled = 0;
  for (const model::Sample& sample : training.process.samples) {
    if (sample.thread != training.steps.thread || !training.steady.window.contains(sample.time))
      continue;
    ++samples;
    stalled += is_blocked(sample) && held.contains(sample.time) && in_model.contains(sample.stack);
  }
  return training.step_ms * ratio(stalled, samples);
}

}  // namespace

bool is_price_of_asking(const rules::Input& input) {
  return input.loader.is_tf_data && input.wait_ms_per_batch() < threshold::kHandoverMs;
}

rules::MaybeFinding slow_pipeline(const rules::Input& input) {
  const double stall_ms = gil_stall_ms(input);
  if (is_price_of_asking(input) && stall_ms < input.wait_ms) return std::nullopt;
  const double wait_ms = input.wait_ms + stall_ms;
  model::Finding finding = rules::wait_finding("slow-item", "The input pipeline is slow", input);
  finding.cost_ms = wait_ms;
  if (input.loader.iterated_at) finding.where = input.loader.iterated_at;
  if (input.loader.fetch_ms > threshold::kMostly * input.wait_ms_per_batch()) {
    blame_python(input, finding);
  } else {
    finding.evidence.push_back(
        fmt::format("the loop waits {} for each batch, which takes {} to use",
                    format_ms(input.wait_ms_per_batch()), format_ms(input.use_ms)));
    blame_stages(input, finding);
  }
  if (stall_ms > threshold::kWorthANote * wait_ms) {
    finding.evidence.push_back(
        fmt::format("{} of the cost is the loop waiting for the GIL, which the pipeline holds",
                    format_ms(stall_ms)));
  }
  if (stages_like(input, "^Prefetch$").empty()) {
    finding.fixes.push_back({"End the pipeline with .prefetch(tf.data.AUTOTUNE).", false,
                             std::min(wait_ms, input.use_ms * input.batches_per_step)});
  }
  return finding;
}

}  // namespace stoker::diagnose::frameworks
