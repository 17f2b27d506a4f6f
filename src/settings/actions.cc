#include "base/overloaded.h"
#include "settings/settings.h"

namespace stoker::settings {
namespace {

Settings settings_for_model(const model::ChangeModel& change) {
  using enum model::ChangeModel::How;
  switch (change.how) {
    case KeepMemory: return {{"malloc.keep", "true"}};
    case ChannelsLast: return {{"model.channels_last", "true"}};
    case Autotune: return {{"cudnn.benchmark", change.amount > 0 ? "true" : "false"}};
    case Compile: return {{"model.compile", "true"}};
    case FuseOptimizer: return {{"optimizer.fused", "true"}};
    default: break;
  }
  if (change.type == model::NumberType::Bfloat16) return {{"model.precision", "bf16"}};
  if (change.type == model::NumberType::Tf32) return {{"model.precision", "tf32"}};
  return {};
}

}  // namespace

Settings settings_for(const model::Action& action) {
  using namespace model;
  Settings settings;
  const auto set = [&](std::string_view name, const LoaderName& loader, const std::string& value) {
    settings[key_for_loader(name, loader.place)] = value;
  };
  const auto flip = [](Switch which) -> Settings {
    switch (which) {
      case Switch::PinRanks: return {{"cpu.pin", "true"}};
      case Switch::FreezeHeap: return {{"gc.freeze", "true"}, {"gc.threshold", "100000"}};
      case Switch::CollectRarely: return {{"gc.collect_interval_s", "60"}};
      case Switch::NoAnomalyDetection: return {{"debug.anomaly_detection", "false"}};
      case Switch::NoLaunchBlocking: break;
    }
    return {{"debug.launch_blocking", "false"}};
  };
  std::visit(
      Overloaded{
          [&](const SetWorkers& it) {
            set("loader.num_workers", it.loader, std::to_string(it.count));
            if (it.prefetch) set("loader.prefetch_factor", it.loader, std::to_string(*it.prefetch));
            if (it.persistent) set("loader.persistent_workers", it.loader, "true");
          },
          [&](const SetPrefetch& it) {
            set("loader.prefetch_factor", it.loader, std::to_string(it.depth));
          },
          [&](const PersistWorkers& it) { set("loader.persistent_workers", it.loader, "true"); },
          [&](const PinMemory& it) { set("loader.pin_memory", it.loader, "true"); },
          [&](const LoadNatively& it) { set("loader.native", it.loader, "true"); },
          [&](const SetThreads& it) { settings["threads.torch"] = std::to_string(it.count); },
          [&](const ShrinkThreadPools&) {
            settings = {{"threads.blas", "1"}, {"threads.opencv", "0"}};
          },
          [&](Switch which) { settings = flip(which); },
          [&](const Edit& it) {
            if (const auto* change = std::get_if<ChangeModel>(&it.effect))
              settings = settings_for_model(*change);
          }},
      action);
  return settings;
}

}  // namespace stoker::settings
