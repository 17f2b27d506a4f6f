#include "diagnose/forecasts/trial_plan.h"

#include "diagnose/forecasts/loader_plan.h"
#include "diagnose/forecasts/remedies.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::forecasts {
namespace {

constexpr double kWorthATrial = 1.05;

// Of two fixes for one finding, the first that has settings.
forecast::Settings settings_of_fixes(const std::vector<model::Finding>& findings,
                                     bool keeps_results, bool with_loaders) {
  forecast::Settings all;
  for (const model::Finding& finding : findings) {
    for (const model::Fix& fix : finding.fixes) {
      forecast::Settings own = fix.set;
      std::erase_if(own, [&](const auto& entry) {
        return (keeps_results && forecast::changes_results({entry})) ||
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

forecast::Settings with_best_loaders(forecast::Settings settings, const Forecaster& forecaster,
                                     bool keeps_results) {
  const Replay& replay = forecaster.replay();
  for (int index = 0; index < std::ssize(replay.loaders); ++index) {
    const Change given = change_for(settings, replay).value_or(Change{});
    settings.merge(best_settings(forecaster, index, given, keeps_results));
  }
  return settings;
}

// A model on the CPU that fills the cores may do better to leave one to a worker.
std::optional<int> fewer_threads(const Training& training) {
  const model::Note* note = training.process.last_note_on("trainer");
  if (note == nullptr || !training.device_name.empty() || !training.host.cores) return std::nullopt;
  const auto threads = note->integer("threads").value_or(1);
  const bool fills_cores =
      threads > 1 && threads * training.trainers_on_host >= *training.host.cores;
  return fills_cores ? std::optional<int>(threads / 2) : std::nullopt;
}

}  // namespace

std::vector<model::Prospect> plan_trials(const std::vector<model::Finding>& findings,
                                         const Forecaster* forecaster) {
  std::vector<model::Prospect> trials;
  const auto add = [&](const forecast::Settings& settings) {
    const auto is_same = [&](const model::Prospect& each) { return each.set == settings; };
    if (settings.empty() || std::any_of(trials.begin(), trials.end(), is_same)) return;
    const std::optional<Change> change =
        forecaster == nullptr ? std::nullopt : change_for(settings, forecaster->replay());
    const auto speedup = change ? std::optional(forecaster->speedup(*change)) : std::nullopt;
    if (!speedup || speedup->expected >= kWorthATrial) trials.push_back({settings, speedup});
  };
  for (const bool keeps_results : {false, true}) {
    if (forecaster != nullptr) {
      forecast::Settings others = settings_of_fixes(findings, keeps_results, false);
      forecast::Settings best = with_best_loaders(others, *forecaster, keeps_results);
      add(best);
      std::erase_if(best, [](const auto& entry) { return forecast::drops_workers({entry}); });
      add(best);
      if (const auto threads = fewer_threads(forecaster->training()); threads && !keeps_results) {
        others.try_emplace("threads.torch", std::to_string(*threads));
        add(with_best_loaders(others, *forecaster, keeps_results));
      }
    }
    add(settings_of_fixes(findings, keeps_results, true));
  }
  if (forecaster != nullptr && forecaster->training().trainers_on_host > 1 &&
      std::any_of(findings.begin(), findings.end(), [](const model::Finding& each) {
        return each.cause == "cpu-contention" || each.cause == "thread-oversubscription";
      }))
    add({{"cpu.pin", "true"}});
  // One that cannot be forecast may be the best of all.
  std::stable_sort(trials.begin(), trials.end(), [](const auto& a, const auto& b) {
    return (a.forecast ? a.forecast->expected : 1e9) > (b.forecast ? b.forecast->expected : 1e9);
  });
  return trials;
}

std::vector<model::Prospect> plan_last_trials(const Training& training) {
  forecast::Settings settings;
  for (const Loader& loader : training.loaders) {
    if (loader.summary.workers == 0 || loader.fetches.empty() || loader.is_adopted) continue;
    const double wait_ms = exposed_ms(training.ledger.where([&](const Charge& charge) {
      return charge.loader == loader.id &&
             (charge.work == Work::LoaderWait || charge.work == Work::FirstBatchWait);
    }));
    if (wait_ms >= threshold::kWorthANote * training.step_ms &&
        wait_ms > loader.fetch_ms * training.per_step(loader.batches)) {
      settings[key_for("loader.num_workers", loader, training)] = "0";
    }
  }
  if (settings.empty()) return {};
  return {{settings}};
}

}  // namespace stoker::diagnose::forecasts
