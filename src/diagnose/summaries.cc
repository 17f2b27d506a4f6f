#include "diagnose/summaries.h"

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/host_load.h"

namespace stoker::diagnose {
namespace {

constexpr std::size_t kMostProcessesListed = 256;

model::StepSummary summarise_steps(const Training& training) {
  const SteadyState& steady = training.steady;
  const std::vector<Nanos>& ends = training.steps.ends;
  std::vector<Nanos> lengths;
  for (int i = steady.first_step; i < steady.first_step + steady.steps; ++i) {
    lengths.push_back(ends[i] - ends[i - 1]);
  }
  model::StepSummary steps{.count = static_cast<int>(ends.size()),
                           .steady_count = steady.steps,
                           .warmup_count = steady.first_step,
                           .mean_ms = training.step_ms,
                           .median_ms = to_ms(median(std::move(lengths))),
                           .source = training.steps.source};
  if (training.trace != nullptr || training.loaders.empty() ||
      !training.loaders.front().summary.training)
    return steps;

  const Loader& main = training.loaders.front();
  steps.batches_per_step = training.per_step(main.training_batches);
  for (const Loader& loader : training.loaders) {
    if (!loader.samples_per_batch || loader.training_batches == 0) continue;
    steps.samples_per_s = steps.samples_per_s.value_or(0) + loader.training_batches *
                                                                *loader.samples_per_batch /
                                                                to_seconds(steady.window.length());
  }
  return steps;
}

std::optional<model::EpochProjection> project_epoch(const Training& training,
                                                    const model::StepSummary& steps) {
  if (steps.batches_per_step.value_or(0) <= 0) return std::nullopt;
  const Loader& main = training.loaders.front();
  if (!main.summary.batches_per_epoch) return std::nullopt;
  std::vector<std::string> left_out = {"start-up"};
  if (main.passes == 0) {
    left_out.emplace_back("the epoch's turn-round");
    if (training.steps.evaluation.overlap(training.steady.window) == 0)
      left_out.emplace_back("any validation");
    if (training.ledger.of(Work::Checkpoint).empty()) left_out.emplace_back("any saves");
  }
  return model::EpochProjection{
      *main.summary.batches_per_epoch / *steps.batches_per_step * steps.mean_ms / 1000,
      join(left_out, ", ")};
}

std::vector<model::ProcessSummary> summarise_processes(const Training& training) {
  const Interval window = training.steady.window;
  std::vector<model::ProcessSummary> processes = {
      process_load(training.process, "trainer", window)};
  for (const Loader& loader : training.loaders) {
    for (const model::Process* worker : loader.workers) {
      model::ProcessSummary summary = process_load(*worker, "worker", window);
      if (summary.cores && processes.size() < kMostProcessesListed)
        processes.push_back(std::move(summary));
    }
  }
  return processes;
}

}  // namespace

std::optional<model::ModelSummary> summarise_model(const model::Process& process) {
  const model::Note* note = process.last_note_on("model");
  if (note == nullptr) return std::nullopt;
  model::ModelSummary model{{note->text("name"), note->integer("parameters").value_or(0),
                             note->integer("trainable").value_or(0)}};
  for (int index = 0;; ++index) {
    const std::string row = note->text("module" + std::to_string(index));
    const std::vector<std::string_view> parts = split(row, ' ');
    if (parts.size() < 3) return model;
    model.modules.push_back({row.substr(parts[0].size() + parts[1].size() + 2),
                             parse_integer(parts[0]).value_or(0),
                             parse_integer(parts[1]).value_or(0)});
  }
}

void summarise_ledger(const Training& training, model::Diagnosis& diagnosis) {
  diagnosis.steps = summarise_steps(training);
  diagnosis.ledger_ms = training.ledger.by_bucket(&Charge::ms);
  // Every call to the loader was seen, so no wait is a measured zero.
  if (!training.loaders.empty()) diagnosis.ledger_ms.try_emplace(model::Bucket::DataWait, 0);
  if (training.device) diagnosis.exposed_ms = training.ledger.by_bucket(&Charge::idle_ms);
}

void summarise(const Training& training, model::Diagnosis& diagnosis) {
  summarise_ledger(training, diagnosis);
  diagnosis.host_name = training.run.host;
  diagnosis.epoch = project_epoch(training, *diagnosis.steps);
  if (training.gpu) diagnosis.gpus = {*training.gpu};
  if (training.run.attached) diagnosis.steps->source = "samples";
  if (!training.run.beginning_skipped && !training.run.attached) {
    diagnosis.startup_s = to_seconds(training.steps.first_start - training.run.start);
    diagnosis.warmup_s = to_seconds(training.steady.window.start - training.steps.first_start);
  }

  for (const Loader& loader : training.loaders) diagnosis.loaders.push_back(loader.summary);
  diagnosis.model = summarise_model(training.process);
  diagnosis.host = training.host;
  diagnosis.processes = summarise_processes(training);
}

}  // namespace stoker::diagnose
