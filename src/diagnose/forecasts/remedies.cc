#include "diagnose/forecasts/remedies.h"

#include <fmt/core.h>

#include <cmath>

#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/collections.h"
#include "diagnose/host_load.h"

namespace stoker::diagnose::forecasts {
namespace {

using model::Bucket;

// Code that is mended or called rarely still costs a little.
constexpr Cut kMended{0.99, 0.03};
constexpr Cut kFrozenHeap{0.93, 0.1};
constexpr Cut kPinnedCopies{0.5, 0.5};
constexpr Cut kJoinedTensors{0.85, 0.15};
constexpr Cut kAnomalyRelief{0.08, 0.2};
constexpr double kLocalDiskMsPerItem = 0.05;

bool has_more_threads_than_cores(const Training& training) {
  const model::Note* note = training.process.last_note_on("trainer");
  return note == nullptr || note->integer("threads").value_or(1) * training.trainers_on_host >
                                training.host.cores.value_or(0);
}

bool set_in_loader(std::string_view name, const std::string& value, LoaderChange& loader) {
  if (name == "loader.num_workers") loader.workers = parse_integer<int>(value);
  if (name == "loader.prefetch_factor") loader.prefetch = parse_integer<int>(value);
  if (name == "loader.persistent_workers") loader.persistent = value == "true";
  return name != "loader.pin_memory";
}

// Returns false if the effect cannot be told.
bool add_loader_setting(const forecast::Key& key, const std::string& value, const Replay& replay,
                        Change& change) {
  const Training& training = replay.training;
  bool is_known = false;
  for (const Loader& loader : training.loaders) {
    if (!is_addressed_by(key, loader)) continue;
    const std::optional<int> index = replay.index_of(loader);
    if (!index && &loader == &training.loaders.front()) return false;
    if (!index) continue;
    is_known = true;
    if (set_in_loader(key.setting.name, value, change.loaders[*index]) || !training.device ||
        loader.summary.pin_memory == (value == "true")) {
      continue;
    }
    if (value != "true") return false;
    change.work[kind_of(Bucket::Transfer)] = kPinnedCopies;
  }
  return is_known;
}

bool add_setting(const forecast::Key& key, const std::string& value, const Replay& replay,
                 Change& change) {
  const Training& training = replay.training;
  const std::string_view name = key.setting.name;
  if (name.starts_with("loader.")) return add_loader_setting(key, value, replay, change);
  if (name == "threads.torch") {
    change.threads = parse_integer<int>(value);
    return !training.device && !has_more_threads_than_cores(training);
  }
  if (name == "debug.anomaly_detection") {
    if (training.share_of_passes_with(model::kAnomalyMode) == 0) return true;
    change.work[kind_of(Bucket::Debug)] = {1, 0};
    change.relief = kAnomalyRelief;
    return !training.device;
  }
  if (!name.starts_with("gc.")) return false;
  const double called = explicit_share_of_gc(training);
  const double number = parse_integer<int>(value).value_or(0);
  Cut cut = value == "true" ? kFrozenHeap : Cut{};
  // Collections come less often in proportion, from CPython's usual threshold.
  if (name == "gc.threshold") cut = {(1 - called) * std::max(1 - 700 / number, 0.0) * 0.9, 0.1};
  if (name == "gc.collect_interval_s") {
    const double calls_per_s = ratio(training.steady_spans(model::SpanKind::Gc).size(),
                                     to_seconds(training.steady.window.length()));
    cut = {called * (1 - ratio(1, std::max(calls_per_s * number, 1.0))), 0.03};
  }
  Cut& all = change.work[kind_of(Bucket::Gc)];
  if (cut.share > all.share) all = cut;
  return true;
}

std::optional<Change> change_to_loader(const model::Finding& finding, const model::Fix& fix,
                                       const Replay& replay) {
  const Loader* loader = loader_of(finding, replay.training);
  const std::optional<int> index = loader == nullptr ? std::nullopt : replay.index_of(*loader);
  if (!index) return std::nullopt;
  Change change;
  LoaderChange& own = change.loaders[*index];
  const bool is_first = &fix == &finding.fixes.front();
  if (fix.loading_share) {
    const double share = std::min(*fix.loading_share, 1.0);
    const double sampling = std::sqrt(ratio(share * (1 - share), loader->profile.samples));
    own.loading = {share * kMended.share, kMended.doubt * share + sampling};
  } else if (finding.cause == "slow-storage" && is_first) {
    own.storage_ms = kLocalDiskMsPerItem * loader->samples_per_batch.value_or(1);
  } else if (finding.cause == "slow-collate" && is_first) {
    own.handover = kJoinedTensors;
  } else if (finding.cause == "slow-sampler" || finding.cause == "worker-restart") {
    own.keeps_one_iterator = loader->abandons_passes();
    own.persistent = finding.cause == "worker-restart" ? std::optional(true) : std::nullopt;
    if (finding.cause == "slow-sampler" || own.keeps_one_iterator)
      change.work[kSamplerWork] = kMended;
  } else {
    return std::nullopt;
  }
  return change;
}

double storage_ms_per_batch(const Loader& loader, const StorageSpeed& storage,
                            const Training& training) {
  double bytes_per_s = 0;
  for (const model::Process* reader :
       loader.workers.empty() ? std::vector{&training.process} : loader.workers) {
    bytes_per_s += process_load(*reader, "", training.steady.window).read_bytes_per_s.value_or(0);
  }
  const double bytes =
      ratio(bytes_per_s * to_seconds(training.steady.window.length()), loader.batches);
  return storage.ms_per_file * loader.samples_per_batch.value_or(1) +
         ratio(bytes, storage.bytes_per_ms);
}

}  // namespace

const Loader* loader_of(const model::Finding& finding, const Training& training) {
  for (const Loader& loader : training.loaders) {
    if (loader.id == finding.loader) return &loader;
  }
  return training.loaders.empty() ? nullptr : &training.loaders.front();
}

std::string key_for(std::string_view name, const Loader& loader, const Training& training) {
  const std::optional<model::Location>& where = loader.summary.where;
  const bool is_alone = training.process.notes_on("loader").size() <= 1;
  const std::string_view file = where ? file_name(where->frame.file) : "";
  if (is_alone || file.empty() || where->frame.line <= 0 || file.find_first_of(",=") != file.npos)
    return std::string(name);
  return forecast::key_for_loader(name, fmt::format("{}:{}", file, where->frame.line));
}

bool is_addressed_by(const forecast::Key& key, const Loader& loader) {
  const std::optional<model::Location>& where = loader.summary.where;
  return key.loader.empty() ||
         (where && forecast::addresses(key.loader, where->frame.file, where->frame.line));
}

forecast::Settings settings_named_in(const model::Fix& fix, const Loader* loader,
                                     const Training& training) {
  static const std::pair<const char*, Pattern> kSpellings[] = {
      {"loader.num_workers", Pattern(R"(\bnum_workers=(\d{1,2})\b)")},
      {"loader.prefetch_factor", Pattern(R"(\bprefetch_factor=([1-9]\d{0,2})\b)")},
      {"loader.persistent_workers", Pattern(R"(\bpersistent_workers=(True))")},
      {"loader.pin_memory", Pattern(R"(\bpin_memory=(True))")},
      {"threads.torch", Pattern(R"(set_num_threads\(([1-9]\d{0,2})\))")},
      {"threads.blas", Pattern(R"(OPENBLAS_NUM_THREADS=([1-9]\d{0,2})\b)")},
      {"threads.opencv", Pattern(R"(setNumThreads\((\d{1,3})\))")},
  };
  forecast::Settings settings;
  for (const auto& [name, pattern] : kSpellings) {
    const bool is_loaders = std::string_view(name).starts_with("loader.");
    const auto found = pattern.groups_in(fix.summary);
    if (!found || (is_loaders && loader == nullptr)) continue;
    settings[is_loaders ? key_for(name, *loader, training) : name] =
        forecast::parse_value(name, found->at(0));
  }
  return settings;
}

std::optional<Change> change_for(const forecast::Settings& settings, const Replay& replay) {
  Change change;
  // Those for one loader come last, and so prevail.
  for (const bool addressed : {false, true}) {
    for (const auto& [name, value] : settings) {
      const forecast::Key key = forecast::parse_key(name);
      if (key.loader.empty() != addressed && !add_setting(key, value, replay, change))
        return std::nullopt;
    }
  }
  return change;
}

namespace {

std::optional<Change> direct_change(const model::Finding& finding, const model::Fix& fix,
                                    const Replay& replay) {
  static const std::map<std::string_view, Bucket> kStalls = {
      {"python-in-step", Bucket::UserCode}, {"checkpoint-stall", Bucket::Checkpoint},
      {"logging-stall", Bucket::Logging},   {"gc-pauses", Bucket::Gc},
      {"recompilation", Bucket::Compile},   {"debug-mode", Bucket::Debug}};
  const Training& training = replay.training;
  const forecast::Settings settings =
      fix.set.empty() ? settings_named_in(fix, loader_of(finding, training), training) : fix.set;
  // Threads that outnumber the cores spin for each other, which hides how much work there is.
  if (finding.cause == "thread-oversubscription") return std::nullopt;
  if (!settings.empty()) return change_for(settings, replay);
  if (fix.loading_share) return change_to_loader(finding, fix, replay);
  Change change;
  const bool is_first = &fix == &finding.fixes.front();
  if (const auto stall = kStalls.find(finding.cause); stall != kStalls.end()) {
    // A debugging tool of unmeasured cost, or a compiler that gave up, costs more than it shows.
    if (!finding.cost_ms ||
        (stall->second == Bucket::Compile && reached_recompile_limit(training.process)))
      return std::nullopt;
    // A second fix moves the work elsewhere, and some of it stays behind.
    change.work[kind_of(stall->second)] = is_first ? kMended : Cut{0.8, 0.2};
    if (stall->second == Bucket::Debug) change.relief = {0.05, 0.15};
  } else if (finding.cause == "busy-host" && is_first) {
    change.without_neighbours = true;
  } else if (finding.cause == "cpu-quota" && is_first) {
    change.without_quota = true;
  } else if (finding.cause == "narrow-affinity" && is_first) {
    change.cores = training.host.cores.value_or(1) + training.host.idle_cores_outside.value_or(0);
  } else if (finding.cause == "cpu-contention" && fix.summary.starts_with("Give the job")) {
    change.cores = 2 * std::max<double>(training.host.cores.value_or(1), training.trainers_on_host);
  } else {
    return change_to_loader(finding, fix, replay);
  }
  return change;
}

}  // namespace

std::optional<Change> change_for(const model::Finding& finding, const model::Fix& fix,
                                 const Replay& replay) {
  std::optional<Change> change = direct_change(finding, fix, replay);
  if (change && fix.gc_share > 0) {
    const double share = fix.gc_share * std::min(fix.loading_share.value_or(1), 1.0);
    change->work[kind_of(Bucket::Gc)] = {share * kMended.share, kMended.doubt};
  }
  return change;
}

std::optional<Change> change_for(const WhatIf& question, const Replay& replay) {
  const Training& training = replay.training;
  std::optional<Change> change = change_for(question.settings, replay);
  if (!change || (training.trace != nullptr && (question.cores || question.storage)))
    return std::nullopt;
  change->cores = question.cores;
  for (int index = 0; question.storage && index < std::ssize(replay.loaders); ++index) {
    // A job that read from the page cache shows nothing of what storage would cost it.
    const Loader& loader = *replay.loaders[index];
    if (loader.profile.share_in(model::ThreadState::WaitingForDisk) > 0.02)
      change->loaders[index].storage_ms = storage_ms_per_batch(loader, *question.storage, training);
  }
  return change;
}

}  // namespace stoker::diagnose::forecasts
