#include "tune/tune.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/child.h"
#include "report/forecasts.h"
#include "report/words/words.h"
#include "tune/search.h"

namespace stoker::tune {
namespace {

using report::Ink;
using report::Json;

constexpr double kNoticeableBytesPerStep = 16 << 10;
constexpr std::size_t kMostRunsSearched = 50;

struct Tuning {
  Search search;
  std::string file;
  std::vector<std::string> warnings;

  const Candidate* winner() const {
    return search.winner ? &search.candidates[*search.winner] : nullptr;
  }
};

// The most that a recorded run of this command read from storage for a step.
double bytes_per_step_in_real_runs(const std::vector<std::string>& command) {
  std::vector<std::string> names = list_folder("stoker-runs");
  names.erase(names.begin(), names.end() - std::min(names.size(), kMostRunsSearched));
  double most = 0;
  for (const std::string& name : names) {
    const std::string text =
        read_file(fmt::format("stoker-runs/{}/report.json", name)).value_or("");
    try {
      const Json report = Json::parse(text);
      if (report.at("job").at("command") != command) continue;
      double bytes_per_s = 0;
      for (const Json& process : report.at("processes")) {
        if (const Json& rate = process.at("read_bytes_per_s"); rate.is_number())
          bytes_per_s += rate.get<double>();
      }
      most = std::max(most, bytes_per_s * report.at("steps").at("mean_ms").get<double>() / 1000);
    } catch (const Json::exception&) {
      continue;  // That run was cut short, or took no steps.
    }
  }
  return most;
}

std::vector<std::string> warnings_about(const Tuning& tuning, const TuneOptions& options) {
  const Search& search = tuning.search;
  std::vector<std::string> warnings;
  if (search.ran_out_of_time)
    warnings.emplace_back("the budget ran out before the answer was clear");
  if (const Candidate* winner = tuning.winner()) {
    for (const model::AppliedSetting& setting : winner->diagnosis.forecasts.settings) {
      for (const std::string& why : setting.refusals)
        warnings.push_back(fmt::format("{}={} was refused: {}", setting.key, setting.value, why));
    }
  }
  if (search.was_denied_a_write)
    warnings.emplace_back("trials ended at a denied write, and count only the steps before it");
  const double real = std::max(bytes_per_step_in_real_runs(mask_secrets(options.command)),
                               bytes_read_per_step(search.baseline).value_or(0));
  const auto tried = bytes_read_per_step(tuning.winner() != nullptr ? tuning.winner()->diagnosis
                                                                    : search.baseline);
  if (tried && real > kNoticeableBytesPerStep && *tried < real / 2) {
    warnings.push_back(
        fmt::format("trials read {} from storage per step, where an earlier run read {}: their "
                    "data was cached, "
                    "so the result may not carry over",
                    format_bytes(*tried), format_bytes(real)));
  }
  return warnings;
}

std::string place_of_edit(const std::string& name, const model::Diagnosis& baseline) {
  const settings::Key key = settings::parse_key(name);
  for (const model::Finding& finding : baseline.findings) {
    const auto sets_it = [&](const model::Fix& fix) { return fix.set.contains(name); };
    if (name.starts_with("model.") && finding.where &&
        std::ranges::any_of(finding.fixes, sets_it) &&
        finding.cause != model::Cause::UnfusedKernels)
      return fmt::format("{}:{}", file_name(finding.where->frame.file), finding.where->frame.line);
  }
  if (!key.loader.empty() || !name.starts_with("loader.")) return key.loader;
  if (baseline.loaders.empty() || !baseline.loaders.front().where) return "";
  const model::Frame& frame = baseline.loaders.front().where->frame;
  return fmt::format("{}:{}", file_name(frame.file), frame.line);
}

std::string edit_in_place_of(const model::Safeguard& safeguard) {
  if (safeguard.kind == "own-offset") {
    return fmt::format(
        "open {} in each worker (in a worker_init_fn), or workers will read each other's bytes",
        safeguard.file);
  }
  if (safeguard.kind == "fork") return "pass multiprocessing_context=\"fork\"";
  if (safeguard.kind == "watched-between-epochs")
    return "do not change the data set after the first epoch starts, since workers keep a copy";
  return "do not change the data set or its sampler during an epoch, since workers read ahead "
         "from a copy";
}

// What Stoker did to make a setting safe, which the source must then do for itself.
std::vector<std::string> further_edits(const std::string& key, const Candidate& winner) {
  std::vector<std::string> edits;
  for (const model::AppliedSetting& setting : winner.diagnosis.forecasts.settings) {
    if (setting.key != key) continue;
    for (const model::Safeguard& safeguard : setting.safeguards) {
      const std::string edit = edit_in_place_of(safeguard);
      if (std::count(edits.begin(), edits.end(), edit) == 0) edits.push_back(edit);
    }
  }
  return edits;
}

// Its steps were timed in part with a setting that the job cannot keep.
void fail_if_withdrawn(Trial& trial) {
  for (const model::AppliedSetting& setting : trial.diagnosis.forecasts.settings) {
    if (setting.withdrawn && !setting.refusals.empty()) trial.failure = setting.refusals.back();
  }
}

std::string why_nothing_changes(const Search& search, bool keep_results) {
  if (search.baseline.verdict == model::Verdict::Healthy && search.candidates.empty())
    return "the job is healthy, and no setting is forecast to gain";
  const auto was_timed = [](const Candidate& each) { return each.rejection.empty(); };
  if (!search.candidates.empty() &&
      std::none_of(search.candidates.begin(), search.candidates.end(), was_timed)) {
    const Candidate& first = search.candidates.front();
    return fmt::format("{} cannot be used: {}", settings::describe(first.settings),
                       first.rejection);
  }
  if (!search.candidates.empty()) return "no setting gave a gain that clears the noise";
  if (search.ran_out_of_time) return "there was no time to try a setting";
  if (keep_results && !search.baseline.forecasts.trials.empty())
    return "the settings that would help change results, which --keep-results forbids";
  if (search.baseline.findings.empty()) return report::reason_of(search.baseline);
  return fmt::format("no setting cures {}; `stoker run` shows the fix",
                     report::name_of(search.baseline.findings.front().cause));
}

Json tuning_as_json(const Tuning& tuning, const Trials& trials, const TuneOptions& options) {
  const Candidate* winner = tuning.winner();
  const Settings settings = winner != nullptr ? winner->settings : Settings{};
  Json edits = Json::array();
  for (const auto& [key, value] : settings) {
    const std::string place = place_of_edit(key, tuning.search.baseline);
    const std::string changes = report::changes_made_by(key);
    edits.push_back({{"key", key},
                     {"where", place.empty() ? Json() : Json(place)},
                     {"edit", settings::source_edit(key, value, tuning.search.baseline.trainer)},
                     {"also", further_edits(key, *winner)},
                     {"changes", changes.empty() ? Json() : Json(changes)}});
  }
  Json tried = Json::array();
  for (const Candidate& each : tuning.search.candidates) {
    tried.push_back(
        {{"settings", report::settings_as_json(each.settings)},
         {"forecast", each.forecast ? report::speedup_as_json(*each.forecast, "forecast") : Json()},
         {"speedup",
          each.pairs.empty() ? Json() : report::speedup_as_json(each.speedup(), "measured")},
         {"rejected", each.rejection.empty() ? Json() : Json(each.rejection)}});
  }
  return {
      {"schema", 1},
      {"settings", report::settings_as_json(settings)},
      {"speedup", report::speedup_as_json(winner != nullptr ? winner->speedup() : model::Speedup{},
                                          "measured")},
      {"changes_results", settings::changes_results(settings)},
      {"losses_checked", settings::changes_arithmetic(settings)},
      {"reason",
       winner != nullptr ? Json() : Json(why_nothing_changes(tuning.search, options.keep_results))},
      {"file", tuning.file.empty() ? Json() : Json(tuning.file)},
      {"edits", edits},
      {"tried", tried},
      {"trials", trials.count()},
      {"seconds", std::round(trials.seconds_spent() * 10) / 10},
      {"sandbox", name_of(trials.sandbox())},
      {"warnings", tuning.warnings}};
}

std::string tuning_as_text(const Tuning& tuning, const Trials& trials, const TuneOptions& options) {
  report::Page page(report::style_for(STDOUT_FILENO));
  const Candidate* winner = tuning.winner();
  const std::string effort = fmt::format("{} in {}", count_of(trials.count(), "trial"),
                                         format_duration(trials.seconds_spent()));
  page.write("stoker: ", Ink::Bold);
  if (winner == nullptr) {
    page.write("NO CHANGE  ", Ink::Bold)
        .wrap(fmt::format("{} ({})", why_nothing_changes(tuning.search, options.keep_results),
                          effort))
        .end_line();
  } else {
    page.write("FASTER  ", Ink::Green)
        .wrap(
            fmt::format("{}, measured by {}", report::describe_speedup(winner->speedup()), effort))
        .end_line()
        .blank_line();
    for (const auto& [key, value] : winner->settings) {
      const std::string place = place_of_edit(key, tuning.search.baseline);
      const std::string changes = report::changes_made_by(key);
      page.write(fmt::format("  {} = {}", key, value), Ink::Bold).end_line();
      page.write("    In the source: ", Ink::Dim)
          .wrap(settings::source_edit(key, value, tuning.search.baseline.trainer) +
                (place.empty() ? "" : " at " + place))
          .end_line();
      for (const std::string& edit : further_edits(key, *winner))
        page.write("    Also: ", Ink::Yellow).wrap(edit).end_line();
      page.write("    Changes: ", Ink::Dim)
          .wrap(changes.empty() ? "no results" : changes)
          .end_line();
    }
    page.blank_line();
    if (settings::changes_arithmetic(winner->settings))
      page.write("Loss: ", Ink::Bold)
          .wrap(fmt::format("the same, within its own spread, over the first {}",
                            count_of(std::min(std::ssize(winner->diagnosis.losses),
                                              std::ssize(tuning.search.baseline.losses)),
                                     "batch")))
          .end_line();
    page.write("Next: ", Ink::Bold)
        .write(fmt::format("stoker run --settings {} -- {}", shell_quote(tuning.file),
                           command_to_paste(mask_secrets(options.command))))
        .end_line();
  }
  for (const Candidate& each : tuning.search.candidates) {
    if (&each == winner) continue;
    page.write("Not kept: ", Ink::Bold)
        .wrap(fmt::format(
            "{}: {}", settings::describe(each.settings),
            each.rejection.empty() ? report::describe_speedup(each.speedup()) : each.rejection))
        .end_line();
  }
  for (const std::string& warning : tuning.warnings)
    page.write("Note: ", Ink::Yellow).wrap(warning).end_line();
  return page.text();
}

}  // namespace

int tune(const TuneOptions& options) {
  Trials trials(options.trials);
  const RunTrial run_trial = [&](const Settings& settings) {
    std::optional<Trial> trial =
        trials.has_time_for(1) ? trials.run(options.command, settings) : std::nullopt;
    if (trial) fail_if_withdrawn(*trial);
    if (trial && trial->failure.empty()) {
      launch::say(fmt::format(
          "trial {}: {} per step {}", trials.count(), format_ms(1000 / trial->pace.steps_per_s),
          settings.empty() ? "as it is" : "with " + settings::describe(settings)));
    }
    return trial;
  };
  Tuning tuning{search_settings(run_trial, options.keep_results)};
  tuning.warnings = warnings_about(tuning, options);
  for (const std::string& warning : trials.warnings()) tuning.warnings.push_back(warning);
  if (const Candidate* winner = tuning.winner()) {
    const std::string comment = fmt::format("From `stoker tune`, which measured {}.",
                                            report::describe_speedup(winner->speedup()));
    try {
      tuning.file = save_settings(winner->settings, options.out, comment);
    } catch (const Error& error) {
      throw Error(fmt::format("{}; the settings found are --set {}", error.what(),
                              shell_quote(settings::describe(winner->settings))));
    }
    if (tuning.file != options.out)
      tuning.warnings.push_back(fmt::format("{} exists and is left as it was", options.out));
  }
  write_output("-",
               options.json ? report::dump(tuning_as_json(tuning, trials, options), 2) + "\n"
                            : tuning_as_text(tuning, trials, options),
               "");
  return 0;
}

}  // namespace stoker::tune
