#include "attribution/libraries.h"
#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "timeline/hook/import.h"
#include "timeline/host_load.h"

namespace stoker::timeline {
namespace {

using model::Note;

void read_framework(const model::Process& process, Setup& setup) {
  using enum model::Framework;
  std::set<std::string> imported;
  for (const Note* note : process.notes_on("framework")) imported.insert(note->text("name"));
  // Jobs import others for their data or their logs, and a loop that only predicts notes no step.
  if (imported.contains("tensorflow") && !imported.contains("torch"))
    setup.framework = process.notes_on("compiled_call").empty() ? TensorFlow : Jax;
  for (const Note* note : process.notes_on("step")) {
    setup.framework = note->text("framework") == "jax" ? Jax : TensorFlow;
    setup.uses_sessions |= note->text("style") == "session";
    const std::optional<model::Frame> place = note->place();
    // The last, since a script may try one step eagerly before it compiles its loop.
    setup.eager_gradient = note->text("style") == "eager" ? place : std::nullopt;
    if (place && !setup.eager_gradient) setup.compiled_calls.insert(*place);
  }
  for (const Note* note : process.notes_on("compiled_call")) {
    if (const auto place = note->place()) setup.compiled_calls.insert(*place);
  }
}

void find_trainer_library(const model::Run& run, const model::Process& process, Setup& setup) {
  static const std::pair<TrainerLibrary, Pattern> kLoops[] = {
      {TrainerLibrary::Keras,
       Pattern(R"(keras/src/(backend/\w+/trainer|engine/training)\.py:fit$)")},
      {TrainerLibrary::Lightning, Pattern(R"(lightning\w*/(pytorch/)?trainer/trainer\.py:fit$)")},
      {TrainerLibrary::HuggingFace, Pattern(R"(/transformers/trainer\.py:train$)")}};
  std::set<model::StackId> seen;
  for (auto sample = process.samples.rbegin(); sample != process.samples.rend(); ++sample) {
    if (!seen.insert(sample->stack).second) continue;
    model::Stack stack = run.stacks.stack(sample->stack);
    for (; !stack.empty(); stack.pop_back()) {
      if (stack.back()->function != "fit" && stack.back()->function != "train") continue;
      const int caller = model::innermost_user_frame(stack);
      for (const auto& [library, loop] : kLoops) {
        if (caller < 0 || !loop.found_in(stack.back()->file + ":" + stack.back()->function))
          continue;
        setup.trainer = library;
        setup.trainer_started_at = *stack[caller];
        return;
      }
    }
  }
}

Recompilation read_recompilation(const Note& note) {
  using enum Recompilation::Change;
  // As in "0/1: the guard  # a comment", which may run on for several lines.
  static const Pattern failed_guard(R"(^(?:\d+/\d+: )?([^\n]*?)(?:  #|\n|$))");
  const std::string reason = note.text("reason");
  const std::string change = note.text("change");
  const bool is_shape =
      change == "shape" || contains(reason, "size mismatch") || contains(reason, "stride mismatch");
  const bool is_value = change == "value" || (change.empty() && !reason.empty());
  return {note.integer("id").value_or(0), note.text("name"),
          std::string(failed_guard.groups_in(reason)->front()),
          change == "graph" ? Graph
          : is_shape        ? Shape
          : is_value        ? Value
                            : Unknown,
          note.place()};
}

model::ModelSummary read_model(const Note& note) {
  model::ModelSummary model{{note.text("name"), note.integer("parameters").value_or(0),
                             note.integer("trainable").value_or(0)}};
  for (int index = 0;; ++index) {
    const std::string row = note.text("module" + std::to_string(index));
    const std::vector<std::string_view> parts = split(row, ' ');
    if (parts.size() < 3) return model;
    model.modules.push_back({row.substr(parts[0].size() + parts[1].size() + 2),
                             parse_integer(parts[0]).value_or(0),
                             parse_integer(parts[1]).value_or(0)});
  }
}

Parallelism read_parallelism(const model::Process& process) {
  Parallelism parallel;
  if (const Note* note = process.last_note_on("parallel")) {
    const std::string peers = note->text("peers");
    for (const std::string_view peer : words(peers))
      parallel.data_peers.insert(parse_integer<int>(peer).value_or(-1));
    parallel.is_only_by_data = note->integer("only_data") == 1;
    parallel.splits_tensors = note->integer("splits_tensors") == 1;
    parallel.is_pipeline = note->integer("pipeline") == 1;
    return parallel;
  }
  // Recordings of release 0.1 have no such note. There, DDP in a job of one group is the proof.
  const int size = world_size_of(process);
  parallel.is_only_by_data =
      std::ranges::any_of(process.spans,
                          [](auto& each) { return each.has(model::kSynchronised); }) &&
      std::ranges::all_of(process.notes_on("process_group"),
                          [&](const Note* group) { return group->integer("size") == size; });
  const int rank = rank_of(process).value_or(0);
  if (parallel.is_only_by_data) parallel.data_peers = {rank - 1, rank + 1};
  return parallel;
}

std::vector<Machine::Neighbour> read_neighbours(const model::Run& run, Interval window) {
  std::map<std::pair<std::string, std::string>, double> cores;
  for (const Note* note : run.notes_on("neighbour")) {
    if (note->time < window.start - threshold::kNeighboursNotedEvery) continue;
    double& most = cores[{note->text("pid"), note->text("name")}];
    most = std::max(most, note->integer("millicores").value_or(0) / 1000.0);
  }
  std::vector<Machine::Neighbour> neighbours;
  for (const auto& [who, used] : largest_first(cores))
    neighbours.push_back({who.first, who.second, used});
  return neighbours;
}

}  // namespace

int world_size_of(const model::Process& process) {
  std::int64_t size = 1;
  for (const Note* note : process.notes_on("trainer"))
    size = std::max(size, note->integer("world_size").value_or(1));
  return static_cast<int>(std::min<std::int64_t>(size, 1 << 20));
}

std::optional<int> rank_of(const model::Process& process) {
  const Note* note = process.last_note_on("trainer");
  return note == nullptr ? std::nullopt : note->integer("rank");
}

bool is_swapped_out(const model::Process& process) {
  return std::ranges::any_of(process.usage, [](const auto& each) {
    return each.swapped_bytes > threshold::kMuchMemoryBytes;
  });
}

Setup read_setup(const model::Run& run, const model::Process& process) {
  Setup setup{.world_size = world_size_of(process), .parallel = read_parallelism(process)};
  read_framework(process, setup);
  find_trainer_library(run, process, setup);
  for (const Note& note : process.notes) {
    if (note.topic == "recompiled") setup.recompilations.push_back(read_recompilation(note));
    if (note.topic == "opened_gpu") setup.opened_gpu = true;
    if (note.topic == "anomaly_mode") setup.anomaly_mode_at = note.place();
    if (note.topic == "tracer") setup.tracer = note.place();
    if (note.topic == "hidden_input") setup.why_input_is_hidden = note.text("why");
  }
  if (const Note* note = process.last_note_on("model")) setup.model = read_model(*note);
  if (const Note* note = process.last_note_on(run.attached ? "environment" : "trainer")) {
    setup.torch_threads = static_cast<int>(note->integer("threads").value_or(0));
    setup.visible_gpus = note->text("visible_gpus");
    setup.is_cpu_build = note->integer("gpu_build") == 0;
    setup.is_free_threaded = note->integer("free_threaded") == 1;
    setup.blocks_launches = note->integer("launch_blocking") == 1;
  }
  return setup;
}

Machine read_machine(const model::Run& run, const model::Process& process, Interval window) {
  Machine machine{.name = run.host,
                  .host = host_load(run, window),
                  .neighbours = read_neighbours(run, window),
                  .trainer = process_load(process, "trainer", window),
                  .busy_threads = busy_threads_of(process, window),
                  .is_swapped_out = is_swapped_out(process)};
  machine.cpus = machine.host.cores;
  for (const model::HostUsage& usage : run.host_usage) {
    if (usage.time > window.end || !usage.allowed_cpus) continue;
    machine.cpus = usage.allowed_cpus;
    machine.cpus_per_core =
        std::max(ratio(*usage.allowed_cpus, usage.whole_cores.value_or(0)), 1.0);
  }
  if (const Note* shm = process.last_note_on("shm"))
    machine.shm_free_bytes = shm->integer("free_bytes");
  if (const auto gpus = run.notes_on("gpu"); !gpus.empty())
    machine.first_gpu = gpus.front()->text("name");
  return machine;
}

}  // namespace stoker::timeline
