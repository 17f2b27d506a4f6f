#include "timeline/hook/import.h"

#include "model/thresholds.h"
#include "timeline/gpu_load.h"
#include "timeline/hook/segments.h"

namespace stoker::timeline {
namespace {

bool learns_in(const model::Process& process) {
  return std::ranges::any_of(process.spans, is_update_span);
}

std::optional<DeviceTimeline> time_device(const model::Process& process, const Timeline& timeline) {
  DeviceTimeline device = timeline_from_marks(process.spans);
  const Interval window = timeline.steady.window;
  const auto marks = std::ranges::count_if(
      device.work, [&](const auto& work) { return window.contains(work.queued_in.start); });
  const bool is_enough =
      to_ms(device.timed.overlap(window)) >= threshold::kFewestTimedSteps * timeline.step_ms ||
      marks >= threshold::kFewestTimingEvents;
  return is_enough ? std::optional(std::move(device)) : std::nullopt;
}

}  // namespace

std::vector<Trainer> find_trainers(const model::Run& run) {
  std::set<std::int64_t> workers;
  for (const model::Process& process : run.processes) {
    for (const model::Span& span : process.spans) {
      if (span.kind == model::SpanKind::WorkerStarted) workers.insert(span.count);
    }
  }
  std::vector<Trainer> trainers;
  for (const model::Process& process : run.processes) {
    if (workers.contains(process.pid) && (run.attached || process.notes_on("trainer").empty()))
      continue;
    Steps steps = find_steps(process.spans, process.pid);
    if (steps.ends.empty()) continue;
    const SteadyState steady = find_steady_state(run, process, steps);
    trainers.push_back({&process, std::move(steps), steady});
  }
  if (trainers.empty()) return {};

  const auto weight = [](const Trainer& each) {
    return std::pair(each.steps.learns, each.steady.window.length());
  };
  const auto life_of = [](const Trainer& each) {
    return Interval{each.steps.first_start, each.steps.ends.back() + 1};
  };
  const Trainer& main = *std::ranges::max_element(trainers, {}, weight);
  std::erase_if(trainers,
                [&, life = life_of(main), learns = main.steps.learns](const Trainer& each) {
                  return each.steps.learns != learns || life_of(each).within(life).length() == 0;
                });
  return trainers;
}

std::vector<const model::Process*> workers_of(const model::Run& run, const model::Process& process,
                                              std::optional<int> loader) {
  std::set<std::int64_t> pids;
  for (const model::Span& span : process.spans) {
    if (span.kind == model::SpanKind::WorkerStarted &&
        span.subject == loader.value_or(span.subject))
      pids.insert(span.count);
  }
  std::vector<const model::Process*> workers;
  for (const model::Process& each : run.processes) {
    if (pids.contains(each.pid)) workers.push_back(&each);
  }
  return workers;
}

Timeline import_run(const model::Run& run, const attribution::Program& program,
                    const Trainer& trainer, int trainers_on_host) {
  const model::Process& process = *trainer.process;
  const Interval window = trainer.steady.window;
  Timeline timeline{.origin = run.attached ? Origin::Samples : Origin::Hook,
                    .stacks = run.stacks,
                    .program = program,
                    .steps = trainer.steps,
                    .steady = trainer.steady,
                    .step_ms = to_ms(window.length()) / trainer.steady.steps,
                    .spans = process.spans,
                    .samples = process.samples,
                    .setup = read_setup(run, process),
                    .machine = read_machine(run, process, window)};
  timeline.machine.trainers = trainers_on_host;
  for (const model::Process& other : run.processes) {
    if (&other != &process && !learns_in(other)) timeline.other_samples.emplace_back(other.samples);
  }
  if (const model::Note* device = process.last_note_on("device")) {
    timeline.device_name = device->text("name");
    timeline.device = time_device(process, timeline);
    timeline.machine.gpu = gpu_of(run, process, window);
  }
  for (const model::Span* pass : timeline.steady_spans(model::SpanKind::Backward)) {
    if (!timeline.device && wait_for_ranks_in(*pass) > 0)
      timeline.collectives.emplace_back(pass->subject, wait_for_ranks_in(*pass));
  }
  if (const auto surplus = std::ssize(timeline.collectives) - threshold::kMostPassesCompared;
      surplus > 0)
    timeline.collectives.erase(timeline.collectives.begin(),
                               timeline.collectives.begin() + surplus);
  timeline.survey = read_survey(
      process.notes, timeline.per_step(timeline.steady_spans(model::SpanKind::Backward).size()));
  timeline.has_ended = run.ending && run.ending->exit_code == 0 && !run.ending->interrupted &&
                       !run.ending->stopped_by_stoker && !run.beginning_skipped;
  timeline.course = read_course(run, process);
  timeline.loaders = read_loaders(run, process, timeline);
  cut_into_segments(timeline);
  return timeline;
}

}  // namespace stoker::timeline
