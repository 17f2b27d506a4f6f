#include <fmt/core.h>

#include "attribution/libraries.h"
#include "base/statistics.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "timeline/hook/import.h"
#include "timeline/host_load.h"

namespace stoker::timeline {
namespace {

using attribution::fetch_frame;
using model::Span;
using model::SpanKind;

Loader::Order read_order(const model::Note& note) {
  const std::string checksums = note.text("order");
  const std::vector<std::string_view> all = words(checksums);
  const bool is_stream = note.integer("iterable") == 1;
  // A stream of one repeated batch is made-up data, and a few indices could be alike by chance.
  const bool is_telling =
      std::set(all.begin(), all.end()).size() >= (is_stream ? 2 : threshold::kFewestIndices);
  return {is_telling ? checksums : "",
          note.text("dataset"),
          note.text("sampler"),
          is_stream,
          note.integer("shuffles") == 1,
          note.integer("reads_all") == 1 || note.integer("replicas") == 1,
          note.integer("replicas").value_or(0),
          note.integer("own") == 1,
          note.integer("of_batches") == 1};
}

// A script often peeks at one batch before its loop, so later notes prevail.
void read_note(const model::Note& note, const attribution::Program& program, Loader& loader) {
  if (note.topic == "loader") {
    if (note.integer("adopted") == 1 && loader.kind != Loader::Kind::Native)
      loader.kind = Loader::Kind::Adopted;
    if (!note.text("stages").empty()) loader.kind = Loader::Kind::TfData;
    loader.summary = {.where = program.locate(note.place()),
                      .dataset = note.text("dataset"),
                      .workers = static_cast<int>(note.integer("workers").value_or(0)),
                      .batch_size = note.integer("batch_size"),
                      .prefetch_factor = note.integer("prefetch_factor"),
                      .batches_per_epoch = note.integer("length"),
                      .persistent_workers = note.integer("persistent_workers") == 1,
                      .pin_memory = note.integer("pin_memory") == 1,
                      .iterable = note.integer("iterable") == 1};
  } else if (note.topic == "batch") {
    loader.tensors_per_batch = note.integer("tensors");
    loader.batch_bytes = note.integer("bytes");
    loader.samples_per_batch = note.integer("rows").value_or(1);
    loader.batches_are_on_cpu = note.text("device") == "cpu";
    loader.nested_column = {note.text("nested"), note.text("shape"), note.text("dtype")};
    if (const auto tuples = note.integer("tuples")) loader.gives_tuples = tuples == 1;
  } else if (note.topic == "native_loader") {
    loader.kind = Loader::Kind::Native;
    loader.native_threads = static_cast<int>(note.integer("threads").value_or(1));
    loader.data_path = note.text("path");
  } else if (const auto where = program.locate(note.place()); note.topic == "stage" && where) {
    const auto is_same = [&](const auto& each) {
      return each.kind == note.text("kind") && each.where.frame == where->frame;
    };
    if (std::ranges::none_of(loader.stages, is_same))
      loader.stages.insert(loader.stages.begin(), {note.text("kind"), *where});
  }
  if (note.topic == "iterated") loader.iterated_at = program.locate(note.place());
  if (note.topic == "configured") {
    loader.name.workers_key = note.text("key");
    loader.name.workers_key_at = note.place();
  }
  if (note.topic == "data") {
    loader.data_path = note.text("folder");
    loader.has_native_twins = note.integer("twins") == 1;
  }
  if (note.topic == "order") loader.orders.push_back(read_order(note));
}

// The hook finds a setting with the same value. It counts if the loader's line takes one from
// outside.
void follow_workers_setting(Loader& loader, const attribution::Program& program) {
  model::LoaderName& name = loader.name;
  if (name.workers_key.empty() || !loader.set_at) return;
  const attribution::Names names = program.names_at(loader.set_at->frame);
  const auto given = std::ranges::find_if(names, [](const attribution::Name& each) {
    return each.is_assigned && each.path.ends_with("workers");
  });
  const bool is_own =
      given != names.end()
          ? parse_integer(given->operand).has_value()
          : names.call({"DataLoader"}) && !program.script(loader.set_at->frame.file)
                                               .unpacks_keywords_at(loader.set_at->frame.line);
  if (is_own) {
    name.workers_key.clear();
    name.workers_key_at.reset();
  } else if (name.workers_key_at) {
    loader.set_at = program.locate(*name.workers_key_at);
    // A configuration's text is not kept, since its other values may be secret.
    if (loader.set_at->text.empty())
      loader.set_at->text = fmt::format("{}: {}", name.workers_key, loader.summary.workers);
  }
}

void give_name(Loader& loader, bool is_alone, const Timeline& timeline) {
  loader.name.id = loader.id;
  // stoker.watch() may begin after the loader was made.
  if (!loader.summary.where && loader.kind == Loader::Kind::DataLoader &&
      timeline.origin == Origin::Hook)
    loader.summary.where = timeline.program.line_that_sets({"DataLoader"});
  loader.set_at = loader.summary.where;
  if (!loader.set_at) return;
  const model::Frame& made_at = loader.set_at->frame;
  const std::string_view file = file_name(made_at.file);
  if (!is_alone && !file.empty() && made_at.line > 0 && file.find_first_of(",=") == file.npos)
    loader.name.place = fmt::format("{}:{}", file, made_at.line);
  loader.name.is_trainers = timeline.setup.trainer == TrainerLibrary::HuggingFace &&
                            timeline.setup.trainer_started_at == made_at;
  if (!loader.name.is_trainers) return;
  if (auto line = timeline.program.line_that_sets(
          {"dataloader_num_workers", "TrainingArguments", "Seq2SeqTrainingArguments"}))
    loader.set_at = line;
}

// Gathers from `source` the fetches and samples that fall in `times`.
void gather(Loader& loader, std::vector<const model::Sample*>& samples,
            const model::Process& source, const IntervalSet& times, std::optional<int> thread) {
  for (const Span& span : source.spans) {
    if (span.kind != SpanKind::Fetch || span.thread != thread.value_or(span.thread) ||
        !times.contains(span.start))
      continue;
    loader.moves_shared_offset |= span.has(model::kMovedOffset);
    if (span.has(model::kRandomChecked))
      loader.draws_random = loader.draws_random.value_or(false) || span.has(model::kDrewRandom);
    loader.fetches.push_back(span);
  }
  for (const model::Sample& sample : source.samples) {
    if (sample.thread == thread.value_or(sample.thread) && times.contains(sample.time))
      samples.push_back(&sample);
  }
}

void average_fetches(Loader& loader) {
  double delivered = 0;
  double items = 0;
  for (const Span& fetch : loader.fetches) {
    loader.fetch_ms += to_ms(fetch.length());
    loader.fetch_cpu_ms += to_ms(fetch.cpu);
    loader.collate_ms += to_ms(fetch.inner);
    if (fetch.has(model::kFailed)) continue;
    ++delivered;
    items += fetch.count;
  }
  for (double* total : {&loader.fetch_ms, &loader.fetch_cpu_ms, &loader.collate_ms})
    *total = ratio(*total, delivered);
  const std::optional<double> rows = std::exchange(loader.samples_per_batch, std::nullopt);
  if (items == 0 || loader.fetch_ms <= 0) return;
  // A data set that makes whole batches itself yields one item per batch.
  const bool self_batched = !loader.summary.batch_size && items == delivered && rows;
  loader.samples_per_batch = self_batched ? *rows : items / delivered;
  loader.summary.item_ms = (loader.fetch_ms - loader.collate_ms) * delivered / items;
  loader.summary.collate_ms = loader.collate_ms;
  loader.summary.top_samples_per_s =
      *loader.samples_per_batch * std::max(loader.summary.workers, 1) / loader.fetch_ms * 1000;
}

// tf.data calls Python on threads of its own, and does not say for which pipeline.
void profile_callbacks(Loader& loader, const Timeline& timeline) {
  const Interval window = timeline.steady.window;
  std::vector<Interval> for_model;
  for (const Span& span : timeline.spans) {
    if (span.kind != SpanKind::Fetch || !window.contains(span.start)) continue;
    if (is_called_by_model(span)) {
      for_model.push_back(span.interval());
    } else {
      loader.fetch_ms += ratio(to_ms(span.inner), loader.batches);
      loader.fetch_cpu_ms += ratio(to_ms(span.cpu), loader.batches);
    }
  }
  const IntervalSet times = IntervalSet({window}).without(IntervalSet(std::move(for_model)));
  std::vector<const model::Sample*> samples;
  for (const model::Sample& sample : timeline.samples) {
    if (times.contains(sample.time)) samples.push_back(&sample);
  }
  loader.profile = profile_of(samples, timeline.stacks, fetch_frame);
}

double share_at_shared_locks(const LoadingProfile& profile, const model::StackTable& table) {
  int samples = 0;
  for (const auto& [id, count] : profile.stacks) {
    const model::Stack stack = table.stack(id);
    const auto is_lock = [](const model::Frame* frame) {
      return attribution::is_lock_between_processes(*frame);
    };
    if (std::any_of(stack.begin() + attribution::loading_frame(stack), stack.end(), is_lock))
      samples += count;
  }
  return ratio(samples, profile.samples);
}

void profile_fetches(Loader& loader, const model::Process& process, const IntervalSet& own_time,
                     int thread, const Timeline& timeline) {
  const Interval window = timeline.steady.window;
  std::vector<const model::Sample*> samples;
  if (loader.workers.empty()) gather(loader, samples, process, own_time, thread);
  for (const model::Process* worker : loader.workers)
    gather(loader, samples, *worker, IntervalSet({{0, std::numeric_limits<Nanos>::max()}}),
           std::nullopt);
  // A loader that is far ahead may have fetched nothing in a short window.
  const auto outside = [&](const Span& span) { return !window.contains(span.start); };
  if (!std::ranges::all_of(loader.fetches, outside)) {
    std::erase_if(loader.fetches, outside);
    std::erase_if(samples, [&](const model::Sample* s) { return !window.contains(s->time); });
  }
  std::ranges::sort(loader.fetches, {}, &Span::start);
  const std::vector<model::Sample> with_helpers =
      count_helpers_work(loader, samples, process, timeline);
  samples.clear();
  for (const model::Sample& sample : with_helpers) samples.push_back(&sample);
  loader.profile = profile_of(samples, timeline.stacks, attribution::loading_frame);
  loader.workers_take_turns =
      loader.summary.workers > 1 &&
      share_at_shared_locks(loader.profile, timeline.stacks) > threshold::kWorkersTakingTurns;
}

std::optional<int> cpus_allowed_to(const std::vector<const model::Process*>& workers,
                                   Interval window) {
  std::vector<std::int64_t> counts;
  for (const model::Process* worker : workers) {
    for (const model::ProcessUsage& usage : worker->usage) {
      if (usage.allowed_cpus && window.contains(usage.time)) counts.push_back(*usage.allowed_cpus);
    }
  }
  return counts.empty() ? std::nullopt : std::optional<int>(median(std::move(counts)));
}

void measure_reading(Loader& loader, const model::Process& trainer, Interval window) {
  std::vector<double> rates;
  std::map<std::string, std::pair<int, int>> waits;  // By mount: in the steady state, and at all.
  std::map<std::string, const model::Note*> examples;
  const double seconds_per_batch = ratio(to_seconds(window.length()), loader.batches);
  for (const model::Process* reader :
       loader.workers.empty() ? std::vector{&trainer} : loader.workers) {
    if (const auto rate = reading_rate(*reader, window)) rates.push_back(*rate);
    loader.storage_bytes +=
        process_load(*reader, "", window).read_bytes_per_s.value_or(0) * seconds_per_batch;
    loader.is_swapped_out |= is_swapped_out(*reader);
    for (const model::Note* note : reader->notes_on("storage")) {
      if (contains(note->text("path"), "-packages/")) continue;
      waits[note->text("mount")].first += window.contains(note->time);
      ++waits[note->text("mount")].second;
      examples[note->text("mount")] = note;
    }
  }
  if (!rates.empty() && loader.batches > 0)
    loader.requested_bytes =
        median(rates) * std::max(loader.summary.workers, 1) * seconds_per_batch;
  if (waits.empty()) return;
  const model::Note& most = *examples[largest_first(waits).front().first];
  const std::string path = most.text("path");
  loader.storage = {most.text("mount"), most.text("type"), path.substr(0, path.rfind('/'))};
}

// Gives the times in which the loop was in the loader.
IntervalSet count_batches(Loader& loader, const std::vector<const Pass*>& passes, Interval window,
                          bool are_whole) {
  std::vector<Interval> own_time;
  loader.summary.training = false;
  for (const Pass* pass : passes) {
    loader.summary.training |= pass->training && pass->batches > 0;
    loader.passes += window.contains(pass->spans.front()->start);
    if (pass->exhausted && pass->batches > 0 && are_whole)
      loader.summary.batches_per_epoch = pass->batches;
    for (const Span* span : pass->spans) {
      const bool counts = delivered_batch(*span) && window.contains(span->start);
      loader.batches += counts;
      loader.training_batches += counts && pass->training;
      if (counts && span != pass->spans.front())
        loader.ms_between_batches.push_back(to_ms(span->start - own_time.back().end));
      own_time.push_back(span->interval());
    }
  }
  return IntervalSet(std::move(own_time));
}

}  // namespace

std::vector<Loader> read_loaders(const model::Run& run, const model::Process& process,
                                 const Timeline& timeline) {
  const Interval window = timeline.steady.window;
  std::map<int, std::vector<const Pass*>> all_passes;
  for (const Pass& pass : timeline.steps.passes) all_passes[pass.loader].push_back(&pass);
  std::map<std::optional<std::int64_t>, std::vector<const model::Note*>> notes;
  for (const model::Note& note : process.notes) notes[note.integer("id")].push_back(&note);
  const bool is_alone = process.notes_on("loader").size() <= 1;
  const model::Note* inferred = process.last_note_on("inferred");

  std::vector<Loader> loaders;
  for (const auto& [id, passes] : all_passes) {
    if (passes.front()->spans.front()->start >= window.end ||
        passes.back()->spans.back()->end < window.start)
      continue;
    Loader& loader =
        loaders.emplace_back(Loader{.id = id, .workers = workers_of(run, process, id)});
    bool maps = false;
    for (const model::Note* note : notes[id]) {
      read_note(*note, timeline.program, loader);
      maps |= contains(note->text("stages"), "Map");
    }
    give_name(loader, is_alone, timeline);
    follow_workers_setting(loader, timeline.program);
    const IntervalSet own_time = count_batches(loader, passes, window, !run.beginning_skipped);
    const int thread = passes.back()->spans.back()->thread;
    loader.in_background = thread != timeline.steps.thread;
    if (loader.kind != Loader::Kind::TfData)
      profile_fetches(loader, process, own_time, thread, timeline);
    average_fetches(loader);
    if (maps) profile_callbacks(loader, timeline);
    measure_reading(loader, process, window);
    const std::vector<const model::Process*> loading =
        loader.workers.empty() ? std::vector{&process} : loader.workers;
    loader.summary.stages = stages_of(loader, loading, timeline);
    loader.reopening = reopening_in(loading, loader, timeline);
    loader.repeated_draws = repeated_draws_of(loader);
    loader.workers_cpus = cpus_allowed_to(loader.workers, window);
    if (inferred != nullptr)
      loader.waits_on_fetch = inferred->integer("waits_on_fetch_percent").value_or(0) / 100.0;
  }
  std::ranges::stable_sort(loaders, std::greater(), [](const Loader& each) {
    return std::pair(each.summary.training, each.batches);
  });
  return loaders;
}

}  // namespace stoker::timeline
