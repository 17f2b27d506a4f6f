#include "forecast/effects.h"

#include "base/overloaded.h"
#include "base/statistics.h"
#include "base/text.h"
#include "forecast/loop_script.h"
#include "forecast/model_time.h"

namespace stoker::forecast {
namespace {

using model::Bucket;

// Its threads are replayed as workers that need not start, and hand over for nothing.
void load_natively(const Facts& facts, LoaderChange& own) {
  own.workers =
      std::clamp(static_cast<int>(facts.machine.host.cores.value_or(1) / facts.machine.trainers), 1,
                 kMostNativeThreads);
  own.persistent = true;
  own.loading = kNativeLoading;
  own.handover = {1, 0};
}

// These return false if the effect cannot be told.

bool add_loader_setting(const settings::Key& key, const std::string& value, const Replay& replay,
                        Change& change) {
  const Facts& facts = replay.facts;
  const std::string_view name = key.setting.name;
  bool is_known = false;
  for (const Loader& loader : facts.loaders) {
    if (!is_addressed_by(key, loader)) continue;
    const std::optional<int> index = replay.index_of(loader.id);
    if (!index && &loader == &facts.loaders.front()) return false;
    if (!index) continue;
    is_known = true;
    LoaderChange& own = change.loaders[*index];
    if (name == "loader.num_workers") own.workers = parse_integer<int>(value);
    if (name == "loader.prefetch_factor") own.prefetch = parse_integer<int>(value);
    if (name == "loader.persistent_workers") own.persistent = value == "true";
    if (name == "loader.native" && value == "true" && loader.has_native_twins)
      load_natively(facts, own);
    if (name != "loader.pin_memory" || !facts.device ||
        loader.summary.pin_memory == (value == "true"))
      continue;
    if (value != "true") return false;
    change.work[kind_of(Bucket::Transfer)] = kPinnedCopies;
  }
  return is_known;
}

Cut cut_in_collections(std::string_view name, const std::string& value, const Facts& facts) {
  const double called = facts.explicit_share_of_gc();
  const double number = parse_integer<int>(value).value_or(0);
  if (name == "gc.threshold")
    return {(1 - called) * std::max(1 - kUsualGcThreshold / number, 0.0) * kRarerCollections.share,
            kRarerCollections.doubt};
  if (name == "gc.freeze") return value == "true" ? kFrozenHeap : Cut{};
  const double calls_per_s = ratio(facts.steady_spans(model::SpanKind::Gc).size(),
                                   to_seconds(facts.steady.window.length()));
  return {called * (1 - ratio(1, std::max(calls_per_s * number, 1.0))), kMended.doubt};
}

bool add_model_setting(std::string_view name, const std::string& value, const Facts& facts,
                       Change& change) {
  using model::NumberType;
  using enum model::ChangeModel::How;
  const timeline::Survey& survey = facts.survey;
  if (!facts.account || facts.account->basis == model::Basis::Assumed) return false;
  if (name == "cudnn.benchmark" && survey.has_new_shapes) return false;
  if (value == "false") return true;
  if (name == "model.precision") {
    change.model.push_back(
        {Precision, 0, value == "bf16" ? NumberType::Bfloat16 : NumberType::Tf32});
    return facts.account->peak.has_value();
  }
  if (name == "model.channels_last" &&
      (facts.device || survey.channels_first_share > threshold::kMostly))
    change.model.push_back({ChannelsLast});
  if (name == "model.compile" && !survey.is_compiled) {
    const double ms = facts.has_ended ? 1000 * compile_seconds(*facts.account) : 0;
    change.model.push_back({Compile, ms / facts.steps.ends.size()});
  }
  if (name == "optimizer.fused") change.model.push_back({FuseOptimizer});
  if (name == "malloc.keep") change.model.push_back({KeepMemory, share_in_faults(facts)});
  if (name == "cudnn.benchmark" && survey.searches_kernels == false)
    change.model.push_back({Autotune, 1});
  return true;
}

bool add_setting(const settings::Key& key, const std::string& value, const Replay& replay,
                 Change& change) {
  const Facts& facts = replay.facts;
  const std::string_view name = key.setting.name;
  if (name.starts_with("loader.")) return add_loader_setting(key, value, replay, change);
  if (key.setting.is_for_model) return add_model_setting(name, value, facts, change);
  if (name == "threads.torch") {
    change.threads = parse_integer<int>(value);
    // Threads that outnumber the cores spin for each other, which hides how much work there is.
    const int threads = facts.setup.torch_threads * facts.machine.trainers;
    return !facts.device && threads > 0 && threads <= facts.machine.host.cores;
  }
  if (name == "debug.anomaly_detection") {
    if (facts.share_of_passes_with(model::kAnomalyMode) == 0) return true;
    change.work[kind_of(Bucket::Debug)] = {1, 0};
    change.relief = kUnwatchedModel;
    return !facts.device;
  }
  if (!name.starts_with("gc.")) return false;
  change.add({.work = {{kind_of(Bucket::Gc), cut_in_collections(name, value, facts)}}});
  return true;
}

void change_loader(model::ChangeLoader::How how, const Loader& loader, LoaderChange& own,
                   Change& change) {
  using enum model::ChangeLoader::How;
  if (how == FewerTensors) own.handover = kJoinedTensors;
  if (how == LocalDisk) own.storage_ms = kLocalDiskMsPerItem * loader.samples_per_batch.value_or(1);
  if (how == KeepWorkers) own.persistent = true;
  own.keeps_one_iterator = (how == KeepWorkers || how == FasterSampler) && loader.abandons_passes();
  if (how == FasterSampler || own.keeps_one_iterator) change.work[kSamplerWork] = kMended;
}

bool add_effect(const model::Effect& effect, const Replay& replay, Change& change) {
  using namespace model;
  return std::visit(
      Overloaded{
          [&](const CutWork& it) {
            change.work[kind_of(it.bucket)] = it.moves_it ? kMovedElsewhere : kMended;
            if (it.bucket == Bucket::Debug) change.relief = kUnwatchedModel;
            return true;
          },
          [&](const CutLoading& it) {
            const std::optional<int> index = replay.index_of(it.loader);
            if (!index) return false;
            const double share = std::min(it.share, 1.0);
            const double sampling =
                std::sqrt(ratio(share * (1 - share), replay.loaders[*index]->profile.samples));
            change.loaders[*index].loading = {share * kMended.share,
                                              kMended.doubt * share + sampling};
            return true;
          },
          [&](const ChangeLoader& it) {
            const std::optional<int> index = replay.index_of(it.loader);
            if (index)
              change_loader(it.how, *replay.loaders[*index], change.loaders[*index], change);
            return index.has_value();
          },
          [&](const ChangeHost& it) {
            change.add({.cores = it.cores,
                        .without_neighbours = it.without_neighbours,
                        .without_quota = it.without_quota});
            return true;
          },
          [&](const CutDeviceTime& it) {
            change.device = {it.share, kDoubtOfDeviceGain * it.share * (1 - it.share)};
            return replay.facts.device.has_value();
          },
          [&](const ChangeModel& it) {
            change.model.push_back(it);
            return it.how != ChangeModel::How::Autotune || it.amount > 0;
          },
          // For the same samples, the host launches that much less.
          [&](const LargerBatches& it) {
            change.work[kind_of(Bucket::Forward)] = {
                std::min((1 - 1.0 / it.times) * ratio(replay.facts.step_ms, replay.facts.idle_ms()),
                         kMended.share),
                kMovedElsewhere.doubt};
            return true;
          },
          [](const auto&) { return false; }},
      effect);
}

}  // namespace

bool is_addressed_by(const settings::Key& key, const Loader& loader) {
  const std::optional<model::Location>& where = loader.summary.where;
  return key.loader.empty() ||
         (where && settings::addresses(key.loader, where->frame.file, where->frame.line));
}

std::optional<Change> change_for(const model::Settings& settings, const Replay& replay) {
  Change change;
  // Those for one loader come last, and so prevail.
  for (const bool addressed : {false, true}) {
    for (const auto& [name, value] : settings) {
      const settings::Key key = settings::parse_key(name);
      if (key.loader.empty() != addressed && !add_setting(key, value, replay, change))
        return std::nullopt;
    }
  }
  return change;
}

std::optional<Change> change_for(const model::Fix& fix, const Replay& replay) {
  const auto* edit = std::get_if<model::Edit>(&fix.action);
  if (edit == nullptr) return change_for(settings::settings_for(fix.action), replay);
  Change change;
  if (!add_effect(edit->effect, replay, change)) return std::nullopt;
  if (fix.gc_share > 0)
    change.work[kind_of(Bucket::Gc)] = {fix.gc_share * kMended.share, kMended.doubt};
  return change;
}

}  // namespace stoker::forecast
