#include "base/pattern.h"
#include "rules/input/loading.h"

namespace stoker::rules {
namespace {

// The user's lines that add stages of these kinds, in the pipeline's order.
std::vector<Location> stages_like(const Loader& loader, const char* kinds) {
  const Pattern wanted(kinds);
  std::vector<Location> lines;
  for (const Loader::Stage& stage : loader.stages) {
    const auto is_same = [&](const Location& each) { return each.frame == stage.where.frame; };
    if (wanted.found_in(stage.kind) && std::ranges::none_of(lines, is_same))
      lines.push_back(stage.where);
  }
  return lines;
}

// TensorFlow's own threads have no Python stacks, so a stage is named only if it is the only one.
void point_at_stage(Claim& claim, const std::vector<Location>& stages) {
  if (stages.size() == 1) claim.where = stages.front();
}

void blame_python(Claim& claim, const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const LoadingLine* line = loader.profile.costliest_line();
  const auto runs_in = [&](std::string_view name) {
    return line != nullptr && std::ranges::any_of(line->stack, [&](const Frame* frame) {
             return frame->function == name || frame->file.ends_with(name);
           });
  };
  point_at_stage(claim, stages_like(loader, "Map"));
  if (line != nullptr) point_at(claim, facts, *line);
  claim.show(Clue::PipelinePython, Ms{loader.fetch_ms}, Ms{input.use_ms});
  // Parallel calls that queue for the GIL are long too, and between them keep one core busy.
  const double batch_ms = input.wait_ms_per_batch() + input.use_ms;
  const bool is_py_dataset = runs_in("py_dataset_adapter.py");
  if (loader.fetch_cpu_ms >= threshold::kMostly * std::min(loader.fetch_ms, batch_ms) ||
      loader.profile.cpu_share() >= threshold::kMostly) {
    if (is_py_dataset) return claim.advise(Advice::PyDatasetProcesses, kChangesResults);
    claim.advise(Advice::NativePipeline);
    return claim.advise(Advice::CacheStage);
  }
  claim.cause = Cause::TooFewWorkers;
  claim.take_form(Form::PipelineWaitsInTurn);
  if (is_py_dataset) return claim.advise(Advice::PyDatasetWorkers);
  if (runs_in("generator_py_func")) return claim.advise(Advice::YieldNames);
  point_at_stage(claim, stages_like(loader, "^Map$"));
  claim.advise(Advice::ParallelMap);
}

void blame_stages(Claim& claim, const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  claim.show(Clue::PipelineWait, Ms{input.wait_ms_per_batch()}, Ms{input.use_ms});
  if (loader.summary.where &&
      facts.program.names_at(loader.summary.where->frame).call({".fit", ".evaluate", ".predict"})) {
    claim.take_form(Form::KerasCutsArrays);
    return claim.advise(Advice::OnePipeline, kChangesResults);
  }
  const std::vector<Location> working = stages_like(loader, "Map|Interleave|Filter");
  point_at_stage(claim, working);
  Values places;
  for (const Location& stage : working) places.emplace_back(Place{stage.frame});
  if (places.size() > 1) claim.show(Clue::Stages, places);
  const HostSummary& host = facts.machine.host;
  const bool has_spare_core = facts.machine.idle_cores() >= threshold::kSpareCores;
  if (has_spare_core && host.job_cores && *host.job_cores < threshold::kMostly) {
    claim.show(Clue::PipelineIsIdle, Cores{*host.job_cores});
    return claim.advise(Advice::ParallelReads, kChangesResults);
  }
  if (const auto serial = stages_like(loader, "^(Map|FlatMap|Interleave)$");
      has_spare_core && !serial.empty()) {
    claim.cause = Cause::TooFewWorkers;
    claim.take_form(Form::SerialPipeline);
    point_at_stage(claim, serial);
    claim.advise(Edit({Advice::Autotune, Cores{facts.machine.idle_cores()}, host.cores}),
                 kChangesResults);
  }
  claim.advise(Advice::LighterPipeline);
}

// Each operation of the loop's lets go of the GIL, and a pipeline in Python then keeps it for a
// while. The ledger has this as the model's time. Other loops than TensorFlow's compiled ones wait
// for their kernels between spans too, and that cannot be told apart.
double gil_stall_ms(const Facts& facts, const Loader& loader) {
  if (&loader != &facts.loaders.front() || loader.fetch_ms <= 0 || facts.is_on_device() ||
      facts.setup.framework != Framework::TensorFlow || facts.setup.eager_gradient)
    return 0;
  std::vector<Interval> gaps;
  for (const timeline::Segment& segment : facts.segments) {
    if (segment.phase.is_gap()) gaps.push_back(segment.time);
  }
  const IntervalSet held = times_without_gil(facts).within(IntervalSet(std::move(gaps)));
  std::set<StackId> in_model;
  for (const Charge* charge : facts.ledger.of(Work::Forward)) in_model.insert(charge->stack);
  const std::vector<const Sample*> samples = facts.steady_samples();
  const auto stalled = std::ranges::count_if(samples, [&](const Sample* sample) {
    return timeline::is_blocked(*sample) && held.contains(sample->time) &&
           in_model.contains(sample->stack);
  });
  return facts.step_ms * ratio(stalled, samples.size());
}

}  // namespace

MaybeClaim slow_pipeline(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  if (loader.kind != Loader::Kind::TfData) return std::nullopt;
  const double stall_ms = gil_stall_ms(facts, loader);
  if (input.is_price_of_asking() && stall_ms <= input.wait_ms) return std::nullopt;
  Claim claim = claim_on_loader(Cause::SlowItem, input,
                                input.wait + scaled(facts.ledger.exposed(Work::Forward), stall_ms));
  claim.take_form(Form::SlowPipeline);
  if (loader.iterated_at) claim.where = loader.iterated_at;
  (loader.fetch_ms > threshold::kMostly * input.wait_ms_per_batch() ? blame_python : blame_stages)(
      claim, facts, input);
  if (stall_ms > threshold::kWorthANote * claim.ms())
    claim.show(Clue::PipelineHoldsGil, Ms{stall_ms});
  if (stages_like(loader, "^Prefetch$").empty())
    claim.advise(Advice::EndWithPrefetch, kKeepsResults,
                 std::min(claim.ms(), input.use_ms * input.batches_per_step));
  return claim;
}

}  // namespace stoker::rules
