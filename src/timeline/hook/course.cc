#include <algorithm>

#include "attribution/activities.h"
#include "timeline/hook/import.h"

namespace stoker::timeline {
namespace {

// A worker's reading follows its trainer's, or comes just before it.
constexpr Nanos kOneRound = 5 * kMillisecond;

void read_memory_in_detail(const model::Run& run, const model::Process& process, Course& course) {
  for (const model::ProcessUsage& usage : process.usage) {
    if (const model::Reading held = usage.held_bytes())
      course.trainer.push_back({usage.time, static_cast<double>(*held)});
  }
  const std::vector<const model::Process*> workers = workers_of(run, process);
  if (workers.empty()) return;
  for (const MemoryReading& each : course.trainer) course.workers.push_back({each.time});
  for (const model::Process* worker : workers) {
    std::optional<double> first;
    auto last_round = course.workers.begin();
    for (const model::ProcessUsage& usage : worker->usage) {
      const auto round = std::ranges::upper_bound(course.workers, usage.time + kOneRound, {},
                                                  &MemoryReading::time);
      if (!usage.anonymous_bytes || std::exchange(last_round, round) == round) continue;
      first = first.value_or(*usage.anonymous_bytes);
      round[-1].bytes += std::max(*usage.anonymous_bytes - *first, 0.0);
    }
  }
}

void read_summaries(const model::Process& process, Course& course) {
  for (const model::Note* note : process.notes_on(model::PaceSummary::kTopic)) {
    const model::PaceSummary& pace = course.summaries.emplace_back(model::PaceSummary::from(*note));
    if (pace.held_bytes) course.trainer.push_back({note->time, 1.0 * *pace.held_bytes});
    if (pace.workers_bytes) course.workers.push_back({note->time, 1.0 * *pace.workers_bytes});
  }
}

// Where the hook found nothing to measure, the size is unknown.
MemoryTrack read_sizes(const std::vector<const model::Note*>& notes, std::string_view field) {
  MemoryTrack sizes;
  for (const model::Note* note : notes) {
    if (const std::int64_t size = note->integer(field).value_or(0); size > 0)
      sizes.push_back({note->time, 1.0 * size});
  }
  return sizes;
}

std::vector<Keeper> read_keepers(const model::Process& process) {
  std::vector<Keeper> keepers;
  for (const model::Note* note : process.notes_on("keeper")) {
    if (note->integer("place") == 0) keepers.clear();
    keepers.push_back({note->text("name"), note->integer("graphs") == 1,
                       note->integer("cache") == 1, note->integer("most_bytes"),
                       1.0 * note->integer("bytes_per_s").value_or(0)});
  }
  return keepers;
}

}  // namespace

Course read_course(const model::Run& run, const model::Process& process) {
  Course course{
      .life = {run.start, std::max(run.ending ? run.ending->time : run.last_seen, run.start)},
      .start_unix = run.start_unix,
      .has_beginning = !run.beginning_skipped && !run.attached,
      .pauses = pauses_of(run, process),
      .is_interactive = !process.notes_on("cell").empty(),
      .usage = process.usage,
      .batches = read_sizes(process.notes_on("batch_bytes"), "bytes"),
      .activations = read_sizes(process.notes_on("activation"), "elements"),
      .keepers = read_keepers(process)};
  run.beginning_skipped ? read_summaries(process, course)
                        : read_memory_in_detail(run, process, course);
  for (const model::Note* note : process.notes_on("allocated"))
    course.device.push_back({note->time, 1.0 * note->integer("bytes").value_or(0)});
  return course;
}

}  // namespace stoker::timeline
