#include "timeline/samples/inferred_spans.h"

#include <algorithm>
#include <set>

#include "attribution/libraries.h"
#include "attribution/program.h"
#include "base/statistics.h"
#include "model/thresholds.h"
#include "timeline/passes.h"
#include "timeline/samples/phases.h"

namespace stoker::timeline {
namespace {

using model::Span;
using model::SpanKind;
using namespace attribution;

constexpr Nanos kUnseenSpan = kMicrosecond;

struct Seen {
  double times = 0;
  double samples = 0;
  std::map<int, int> times_by_line;

  bool is_countable() const { return times >= 2 && samples >= threshold::kSamplesToCount * times; }
  int usual_line() const {
    return times_by_line.empty() ? 0 : largest_first(times_by_line).front().first;
  }
};

std::map<SpanKind, Seen> tally_phases(const std::vector<Span>& spans) {
  std::map<SpanKind, Seen> seen;
  for (const Span& span : spans) {
    ++seen[span.kind].times;
    seen[span.kind].samples += span.count;
    ++seen[span.kind].times_by_line[span.subject];
  }
  return seen;
}

// A batch that was ready is taken too quickly to be seen, and so is the start of a pass.
std::vector<Span> with_unseen_batches(const std::vector<Span>& spans, const Seen& backward,
                                      int main_loader) {
  std::vector<Span> all;
  bool is_fed = true;
  int loader = 0;
  std::size_t step_end = 0;
  const int usual_backward = backward.usual_line();
  for (const Span& span : spans) {
    if (span.kind == SpanKind::Backward && span.subject == usual_backward &&
        !std::exchange(is_fed, false) && backward.is_countable()) {
      const Nanos time = all[step_end].end;
      all.push_back({SpanKind::Batch, 0, span.thread, main_loader, time, time + kUnseenSpan});
    }
    if (span.kind == SpanKind::Batch && span.subject != std::exchange(loader, span.subject) &&
        !all.empty() && all.back().kind != SpanKind::LoaderStart && span.subject != main_loader)
      all.push_back(
          {SpanKind::LoaderStart, 0, span.thread, span.subject, span.start - 1, span.start});
    is_fed |= span.kind == SpanKind::Batch && span.subject == main_loader;
    if (span.kind == SpanKind::Backward || span.kind == SpanKind::Optimizer) {
      step_end = all.size();
      loader = main_loader;
    }
    all.push_back(span);
  }
  return all;
}

struct Fetching {
  double nanos = 0;
  double on_cpu = 0;
  double collating = 0;
  std::vector<Interval> times;

  void add(const model::Run& run, const model::Process& process) {
    std::map<model::StackId, std::pair<bool, bool>> kinds;
    const std::vector<model::Sample> samples = main_thread_samples(process);
    for (std::size_t i = 1; i < samples.size(); ++i) {
      const model::Sample& sample = samples[i];
      const auto [kind, added] = kinds.try_emplace(sample.stack);
      if (added) {
        const model::Stack stack = run.stacks.stack(sample.stack);
        const int fetch = fetch_frame(stack);
        kind->second = {fetch >= 0,
                        fetch >= 0 && is_in_collate({stack.begin() + fetch, stack.end()})};
      }
      if (!kind->second.first) continue;
      times.push_back({samples[i - 1].time, sample.time});
      nanos += times.back().length();
      if (sample.state == model::ThreadState::Running) on_cpu += times.back().length();
      if (kind->second.second) collating += times.back().length();
    }
  }
};

int most_at_once(const std::vector<model::Process*>& workers) {
  int most = 0;
  for (const model::Process* one : workers) {
    const Nanos time = one->samples.front().time;
    most = std::max<int>(
        most, std::count_if(workers.begin(), workers.end(), [&](const model::Process* other) {
          return other->samples.front().time <= time && other->samples.back().time >= time;
        }));
  }
  return most;
}

// Every batch is given a fetch of the mean length.
void add_loader(const model::Run& run, model::Process& trainer,
                const std::vector<model::Process*>& workers, int id) {
  Fetching fetching;
  if (workers.empty()) fetching.add(run, trainer);
  for (const model::Process* worker : workers) {
    fetching.add(run, *worker);
    trainer.spans.push_back({.kind = SpanKind::WorkerStarted,
                             .thread = trainer.pid,
                             .subject = id,
                             .start = run.start,
                             .end = run.start,
                             .count = worker->pid});
  }
  std::vector<Interval> waits;
  for (const Span& span : trainer.spans) {
    if (span.kind == SpanKind::Batch && span.subject == id) waits.push_back(span.interval());
  }
  const auto mean = [&](double total) { return static_cast<Nanos>(total / waits.size()); };
  for (std::size_t i = 0; i < waits.size(); ++i) {
    model::Process& fetcher = workers.empty() ? trainer : *workers[i % workers.size()];
    fetcher.spans.push_back({SpanKind::Fetch, 0, fetcher.pid, 0, waits[i].start,
                             waits[i].start + mean(fetching.nanos), mean(fetching.on_cpu),
                             mean(fetching.collating)});
  }
  const IntervalSet waiting(std::move(waits));
  const double on_fetch =
      ratio(waiting.within(IntervalSet(std::move(fetching.times))).length(), waiting.length());
  trainer.notes.push_back(
      {run.start,
       "inferred",
       {{"waits_on_fetch_percent", std::to_string(static_cast<int>(100 * on_fetch))}}});

  model::Note loader{
      run.start,
      "loader",
      {{"id", std::to_string(id)}, {"workers", std::to_string(most_at_once(workers))}}};
  if (const auto made_at = Program(run.sources).line_that_sets({"DataLoader"}))
    loader.fields.insert(
        {{"file", made_at->frame.file}, {"line", std::to_string(made_at->frame.line)}});
  trainer.notes.push_back(std::move(loader));
}

void note_device(const model::Run& run, model::Process& trainer) {
  const bool is_listed = std::any_of(run.gpu_clients.begin(), run.gpu_clients.end(),
                                     [&](const auto& each) { return each.pid == trainer.pid; });
  // Merely asking whether there is a GPU opens it, and NVML may list the job under another pid.
  const bool may_use = trainer.last_note_on("opened_gpu") != nullptr &&
                       (run.gpu_usage.empty() || !run.gpu_clients.empty());
  if (is_listed || may_use) trainer.notes.push_back({run.start, "device", {{"name", "the GPU"}}});
}

// A fork server may stand between a worker and its trainer.
std::vector<model::Process*> workers_of_trainer(model::Run& run, const model::Process& trainer,
                                                const std::set<int>& workers) {
  std::vector<model::Process*> own;
  for (model::Process& process : run.processes) {
    if (!workers.contains(process.pid)) continue;
    const model::Process* above = &process;
    for (int depth = 0; above != nullptr && above != &trainer && depth < 3; ++depth) {
      const model::Note* parent = above->last_note_on("parent");
      above = parent == nullptr ? nullptr
                                : run.process(static_cast<int>(parent->integer("pid").value_or(0)));
    }
    if (above == &trainer) own.push_back(&process);
  }
  return own;
}

}  // namespace

void infer_spans(model::Run& run) {
  std::set<int> workers;
  for (const model::Process& process : run.processes) {
    if (is_loader_worker(run, process)) workers.insert(process.pid);
  }
  for (model::Process& trainer : run.processes) {
    if (workers.contains(trainer.pid)) continue;
    note_device(run, trainer);
    std::map<const model::Frame*, int> line_numbers;
    trainer.spans = phases_in(run, trainer, line_numbers);
    if (trainer.last_note_on("device") != nullptr &&
        !tally_phases(trainer.spans)[SpanKind::Backward].is_countable()) {
      std::erase_if(trainer.spans, is_update_span);
      for (const Span& span : launching_in(run, trainer)) trainer.spans.push_back(span);
    }
    trainer.sort_events();
    std::map<SpanKind, Seen> seen = tally_phases(trainer.spans);
    const Seen& backward = seen[SpanKind::Backward];
    const Seen& batch = seen[SpanKind::Batch];
    const bool counts_updates = seen[SpanKind::Optimizer].is_countable();
    const bool counts_batches = batch.is_countable() && batch.times >= 0.9 * backward.times;
    if (!counts_updates && !backward.is_countable() && !counts_batches) {
      if (!trainer.spans.empty()) trainer.notes.push_back({run.start, "moving"});
      trainer.spans.clear();
    }
    if (!counts_updates)
      std::erase_if(trainer.spans,
                    [](const Span& span) { return span.kind == SpanKind::Optimizer; });
    for (Span& span : trainer.spans) {
      if (span.kind == SpanKind::LoaderEnd) span.subject = batch.usual_line();
      if (span.kind == SpanKind::Compile) span.subject = 0;
      span.count = 0;  // Of samples so far. In the hook's spans it means something else.
    }
    const std::vector<model::Process*> own = workers_of_trainer(run, trainer, workers);
    if (batch.times > 0)
      trainer.spans = with_unseen_batches(trainer.spans, backward, batch.usual_line());
    if (batch.times > 0 || !own.empty()) add_loader(run, trainer, own, batch.usual_line());
    for (const auto& [line, id] : line_numbers) {
      if (line == nullptr || id != batch.usual_line()) continue;
      trainer.notes.push_back({run.start,
                               "iterated",
                               {{"id", std::to_string(id)},
                                {"file", line->file},
                                {"line", std::to_string(line->line)},
                                {"function", line->function}}});
    }
  }
  for (model::Process& process : run.processes) process.sort_events();
}

}  // namespace stoker::timeline
