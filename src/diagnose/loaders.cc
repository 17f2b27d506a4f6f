#include "diagnose/loaders.h"

#include <algorithm>
#include <set>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/libraries.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose {
namespace {

using model::Span;
using model::SpanKind;

const model::Note* note_about(const model::Process& process, std::string_view topic, int loader) {
  // The latest: a script often peeks at one batch before its loop.
  const model::Note* latest = nullptr;
  for (const model::Note* note : process.notes_on(topic)) {
    if (note->integer("id") == loader) latest = note;
  }
  return latest;
}

std::optional<model::Location> place_in(const model::Run& run, const model::Note* note) {
  const std::optional<model::Frame> frame = note == nullptr ? std::nullopt : note->place();
  return frame ? std::optional(locate(run.sources, *frame)) : std::nullopt;
}

void read_settings(Loader& loader, const model::Run& run, const model::Process& process) {
  const model::Note* note = note_about(process, "loader", loader.id);
  loader.iterated_at = place_in(run, note_about(process, "iterated", loader.id));
  if (note == nullptr) return;
  loader.is_tf_data = !note->text("stages").empty();
  loader.is_adopted = note->integer("adopted") == 1;
  loader.summary = {.where = place_in(run, note),
                    .dataset = note->text("dataset"),
                    .workers = static_cast<int>(note->integer("workers").value_or(0)),
                    .batch_size = note->integer("batch_size"),
                    .prefetch_factor = note->integer("prefetch_factor"),
                    .batches_per_epoch = note->integer("length"),
                    .persistent_workers = note->integer("persistent_workers") == 1,
                    .pin_memory = note->integer("pin_memory") == 1,
                    .iterable = note->integer("iterable") == 1};
}

std::vector<const model::Process*> workers_of(int loader, const model::Run& run,
                                              const model::Process& process) {
  std::set<std::int64_t> pids;
  for (const Span& span : process.spans) {
    if (span.kind == SpanKind::WorkerStarted && span.subject == loader) pids.insert(span.count);
  }
  std::vector<const model::Process*> workers;
  for (const model::Process& each : run.processes) {
    if (pids.contains(each.pid)) workers.push_back(&each);
  }
  return workers;
}

// Gathers from `source` the fetches and samples that fall in `times`.
void gather(Loader& loader, std::vector<const model::Sample*>& samples,
            const model::Process& source, const IntervalSet& times, std::optional<int> thread) {
  for (const Span& span : source.spans) {
    if (span.kind != SpanKind::Fetch || span.thread != thread.value_or(span.thread)) continue;
    if (!times.contains(span.start)) continue;
    if (span.has(model::kRandomChecked)) {
      loader.draws_random = loader.draws_random.value_or(false) || span.has(model::kDrewRandom);
    }
    loader.moves_shared_offset |= span.has(model::kMovedOffset);
    loader.fetches.push_back(&span);
  }
  for (const model::Sample& sample : source.samples) {
    if (sample.thread == thread.value_or(sample.thread) && times.contains(sample.time)) {
      samples.push_back(&sample);
    }
  }
}

void average_fetches(Loader& loader, const model::Note* batch) {
  double delivered = 0;
  double items = 0;
  for (const Span* fetch : loader.fetches) {
    loader.fetch_ms += to_ms(fetch->length());
    loader.fetch_cpu_ms += to_ms(fetch->cpu);
    loader.collate_ms += to_ms(fetch->inner);
    if (fetch->has(model::kFailed)) continue;
    ++delivered;
    items += fetch->count;
  }
  for (double* total : {&loader.fetch_ms, &loader.fetch_cpu_ms, &loader.collate_ms}) {
    *total = ratio(*total, delivered);
  }
  if (batch != nullptr) loader.tensors_per_batch = batch->integer("tensors");
  if (items == 0 || loader.fetch_ms <= 0) return;
  // A data set that makes whole batches itself yields one item per batch.
  const bool self_batched = !loader.summary.batch_size && items == delivered && batch != nullptr;
  loader.samples_per_batch = self_batched ? batch->integer("rows").value_or(1) : items / delivered;
  loader.summary.item_ms = (loader.fetch_ms - loader.collate_ms) * delivered / items;
  loader.summary.collate_ms = loader.collate_ms;
  loader.summary.top_samples_per_s =
      *loader.samples_per_batch * std::max(loader.summary.workers, 1) / loader.fetch_ms * 1000;
}

// tf.data calls Python on threads of its own, and does not say for which pipeline.
void profile_callbacks(Loader& loader, const model::Run& run, const model::Process& process,
                       Interval window) {
  std::vector<Interval> for_model;
  for (const Span& span : process.spans) {
    if (span.kind != SpanKind::Fetch || !window.contains(span.start)) continue;
    if (frameworks::is_called_by_model(span)) {
      for_model.push_back(span.interval());
    } else {
      loader.fetch_ms += ratio(to_ms(span.inner), loader.batches);
      loader.fetch_cpu_ms += ratio(to_ms(span.cpu), loader.batches);
    }
  }
  const IntervalSet times = IntervalSet({window}).without(IntervalSet(std::move(for_model)));
  std::vector<const model::Sample*> samples;
  for (const model::Sample& sample : process.samples) {
    if (times.contains(sample.time)) samples.push_back(&sample);
  }
  loader.profile = profile_of(samples, run.stacks, fetch_frame);
}

double share_at_shared_locks(const LoadingProfile& profile, const model::StackTable& table) {
  int samples = 0;
  for (const auto& [id, count] : profile.stacks) {
    const model::Stack stack = table.stack(id);
    if (std::any_of(stack.begin() + fetch_frame(stack), stack.end(),
                    [](const model::Frame* frame) { return is_lock_between_processes(*frame); }))
      samples += count;
  }
  return ratio(samples, profile.samples);
}

Loader describe_loader(int id, const std::vector<const Pass*>& passes, const model::Run& run,
                       const model::Process& process, const Steps& steps, Interval window) {
  Loader loader{.id = id, .workers = workers_of(id, run, process)};
  read_settings(loader, run, process);
  loader.summary.training = false;
  std::vector<Interval> own_time;
  const int thread = passes.back()->spans.back()->thread;
  for (const Pass* pass : passes) {
    loader.summary.training |= pass->training && pass->batches > 0;
    loader.passes += window.contains(pass->spans.front()->start);
    if (pass->exhausted && pass->batches > 0 && !run.beginning_skipped) {
      loader.summary.batches_per_epoch = pass->batches;
    }
    for (const Span* span : pass->spans) {
      const bool counts = delivered_batch(*span) && window.contains(span->start);
      loader.batches += counts;
      loader.training_batches += counts && pass->training;
      if (counts && span != pass->spans.front()) {
        loader.ms_between_batches.push_back(to_ms(span->start - own_time.back().end));
      }
      own_time.push_back(span->interval());
    }
  }
  loader.in_background = thread != steps.thread;
  if (loader.is_tf_data) {
    if (contains(note_about(process, "loader", id)->text("stages"), "Map"))
      profile_callbacks(loader, run, process, window);
    return loader;
  }

  std::vector<const model::Sample*> samples;
  if (loader.workers.empty()) gather(loader, samples, process, IntervalSet(own_time), thread);
  for (const model::Process* worker : loader.workers) {
    gather(loader, samples, *worker, IntervalSet({{0, run.last_seen + 1}}), std::nullopt);
  }
  // A loader that is far ahead may have fetched nothing in a short window.
  const auto outside = [&](const Span* span) { return !window.contains(span->start); };
  if (!std::all_of(loader.fetches.begin(), loader.fetches.end(), outside)) {
    std::erase_if(loader.fetches, outside);
    std::erase_if(samples, [&](const model::Sample* s) { return !window.contains(s->time); });
  }
  std::sort(loader.fetches.begin(), loader.fetches.end(),
            [](const Span* a, const Span* b) { return a->start < b->start; });
  average_fetches(loader, note_about(process, "batch", id));
  loader.profile = profile_of(samples, run.stacks, fetch_frame);
  loader.workers_take_turns =
      loader.summary.workers > 1 &&
      share_at_shared_locks(loader.profile, run.stacks) > threshold::kWorkersTakingTurns;
  return loader;
}

}  // namespace

double Loader::usual_handover_ms() const {
  return threshold::kHandoverMsPerTensor * std::max<double>(tensors_per_batch.value_or(2), 1);
}

std::vector<Loader> find_loaders(const model::Run& run, const model::Process& process,
                                 const Steps& steps, Interval window) {
  std::map<int, std::vector<const Pass*>> passes;
  for (const Pass& pass : steps.passes) passes[pass.loader].push_back(&pass);
  std::vector<Loader> loaders;
  for (const auto& [id, own] : passes) {
    if (own.front()->spans.front()->start >= window.end ||
        own.back()->spans.back()->end < window.start)
      continue;
    loaders.push_back(describe_loader(id, own, run, process, steps, window));
  }
  std::stable_sort(loaders.begin(), loaders.end(), [](const Loader& a, const Loader& b) {
    return std::pair(a.summary.training, a.batches) > std::pair(b.summary.training, b.batches);
  });
  return loaders;
}

FetchStarts fetch_starts_of(const std::vector<Loader>& loaders) {
  FetchStarts starts;
  for (const Loader& loader : loaders) {
    if (loader.summary.workers == 0) continue;
    std::vector<Nanos>& times = starts[loader.id];
    for (const Span* fetch : loader.fetches) times.push_back(fetch->start);
  }
  return starts;
}

}  // namespace stoker::diagnose
