#include "forecast/trial_plan.h"

#include "forecast/effects.h"
#include "forecast/loader_plan.h"
#include "forecast/model_time.h"
#include "model/thresholds.h"
#include "settings/settings.h"

namespace stoker::forecast {
namespace {

using namespace ledger;
using settings::changes_results;
using settings::drops_workers;
using settings::key_for_loader;
using settings::Settings;

// Of two fixes for one finding, the first that has settings.
Settings settings_of_fixes(const std::vector<model::Finding>& findings, bool keeps_results,
                           bool with_loaders) {
  Settings all;
  for (const model::Finding& finding : findings) {
    for (const model::Fix& fix : finding.fixes) {
      Settings own = fix.set;
      std::erase_if(own, [&](const auto& entry) {
        return (keeps_results && changes_results({entry})) ||
               (!with_loaders && settings::parse_key(entry.first).setting.is_for_model &&
                entry.first != "cudnn.benchmark") ||
               (!with_loaders && entry.first.starts_with("loader.") &&
                !entry.first.ends_with("pin_memory"));
      });
      if (own.empty()) continue;
      all.merge(own);
      break;
    }
  }
  return all;
}

Settings with_best_loaders(Settings settings, const Forecaster& forecaster, bool keeps_results) {
  const Replay& replay = forecaster.replay();
  for (int index = 0; index < std::ssize(replay.loaders); ++index) {
    const Change given = change_for(settings, replay).value_or(Change{});
    if (replay.loaders[index]->kind == Loader::Kind::DataLoader)
      settings.merge(best_settings(forecaster, index, given, keeps_results));
  }
  return settings;
}

Settings native_loaders(const Facts& facts) {
  Settings settings;
  for (const Loader& loader : facts.loaders) {
    if (loader.has_native_twins && loader.kind == Loader::Kind::DataLoader)
      settings[key_for_loader("loader.native", loader.name.place)] = "true";
  }
  return settings;
}

// Adds each of the model's settings that is forecast to gain, once loading is out of the way.
Settings with_best_for_model(Settings settings, const Forecaster& forecaster, bool keeps_results,
                             std::initializer_list<std::string_view> left_out) {
  const Facts& facts = forecaster.facts();
  if (!facts.account || !facts.setup.is_pytorch()) return settings;
  const auto precision = best_precision(facts);
  const std::pair<std::string, std::string> choices[] = {
      {"malloc.keep", "true"},
      {"optimizer.fused", "true"},
      {"model.precision",
       precision && precision->type == model::NumberType::Bfloat16 ? "bf16" : ""},
      {"model.channels_last", "true"},
      {"cudnn.benchmark", "true"},
      {"model.compile", "true"}};
  const auto model_ms = [&](const Settings& given) {
    const std::optional<Change> change = change_for(given, forecaster.replay());
    return facts.account->ms - (change ? saved_in_model_ms(facts, change->model) : 0);
  };
  Settings chosen;
  for (const auto& [key, value] : choices) {
    if (value.empty() || std::ranges::count(left_out, key) > 0) continue;
    Settings more = chosen;
    more[key] = value;
    // Compiling takes a trial's time as it does the job's, so it must promise more.
    const double least =
        key == "model.compile" ? threshold::kWorthCompiling : threshold::kWorthASetting;
    if (!(keeps_results && changes_results(more)) && model_ms(chosen) >= least * model_ms(more))
      chosen = std::move(more);
  }
  settings.merge(chosen);
  return settings;
}

// A model on the CPU that fills the cores may do better to leave one to a worker.
std::optional<int> fewer_threads(const Facts& facts) {
  const int threads = facts.setup.torch_threads;
  if (facts.is_on_device() || !facts.machine.host.cores) return std::nullopt;
  const bool fills_cores =
      threads > 1 && threads * facts.machine.trainers >= *facts.machine.host.cores;
  return fills_cores ? std::optional<int>(threads / 2) : std::nullopt;
}

}  // namespace

std::vector<model::Proposal> plan_trials(const std::vector<model::Finding>& findings,
                                         const Forecaster* forecaster) {
  std::vector<model::Proposal> trials;
  const auto add = [&](const Settings& settings) {
    const auto is_same = [&](const model::Proposal& each) { return each.set == settings; };
    if (settings.empty() || std::any_of(trials.begin(), trials.end(), is_same)) return;
    const std::optional<Change> change =
        forecaster == nullptr ? std::nullopt : change_for(settings, forecaster->replay());
    const auto speedup = change ? std::optional(forecaster->speedup(*change)) : std::nullopt;
    if (!speedup || speedup->expected >= threshold::kWorthATrial)
      trials.push_back({settings, speedup});
  };
  for (const bool keeps_results : {false, true}) {
    if (forecaster != nullptr) {
      const Settings plain = settings_of_fixes(findings, keeps_results, false);
      Settings others = with_best_for_model(plain, *forecaster, keeps_results, {});
      // In case one fails, or does not learn the same.
      for (const Settings& fewer :
           {with_best_for_model(plain, *forecaster, keeps_results, {"model.compile"}),
            with_best_for_model(plain, *forecaster, keeps_results,
                                {"model.compile", "model.precision"})}) {
        if (fewer != others) add(with_best_loaders(fewer, *forecaster, keeps_results));
      }
      Settings best = with_best_loaders(others, *forecaster, keeps_results);
      add(best);
      if (const Settings native = native_loaders(forecaster->facts());
          !native.empty() && !keeps_results) {
        for (Settings each : {others, plain}) {
          each.insert(native.begin(), native.end());
          add(each);
        }
      }
      std::erase_if(best, [](const auto& entry) { return drops_workers({entry}); });
      add(best);
      if (const auto threads = fewer_threads(forecaster->facts()); threads && !keeps_results) {
        others.try_emplace("threads.torch", std::to_string(*threads));
        add(with_best_loaders(others, *forecaster, keeps_results));
      }
    }
    add(settings_of_fixes(findings, keeps_results, true));
  }
  if (forecaster != nullptr && forecaster->facts().machine.trainers > 1 &&
      std::any_of(findings.begin(), findings.end(), [](const model::Finding& each) {
        return each.cause == model::Cause::CpuContention ||
               each.cause == model::Cause::ThreadOversubscription;
      }))
    add({{"cpu.pin", "true"}});
  // One that cannot be forecast may be the best of all.
  std::stable_sort(trials.begin(), trials.end(), [](const auto& a, const auto& b) {
    return (a.forecast ? a.forecast->expected : 1e9) > (b.forecast ? b.forecast->expected : 1e9);
  });
  return trials;
}

std::vector<model::Proposal> plan_last_trials(const Facts& facts) {
  Settings settings;
  for (const Loader& loader : facts.loaders) {
    if (loader.summary.workers == 0 || loader.fetches.empty() ||
        loader.kind != Loader::Kind::DataLoader) {
      continue;
    }
    const double wait_ms = exposed_ms(facts.ledger.where([&](const Charge& charge) {
      return charge.loader == loader.id &&
             (charge.work == Work::LoaderWait || charge.work == Work::FirstBatchWait);
    }));
    if (wait_ms >= threshold::kWorthANote * facts.step_ms &&
        wait_ms > loader.fetch_ms * facts.per_step(loader.batches)) {
      settings[key_for_loader("loader.num_workers", loader.name.place)] = "0";
    }
  }
  if (settings.empty()) return {};
  return {{settings}};
}

}  // namespace stoker::forecast
