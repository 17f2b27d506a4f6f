#include "report/forecasts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "report/words/sentence.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

constexpr double kNoticeableGain = 1.05;

double to_thousandths(double value) { return std::round(value * 1e3) / 1e3; }

Json gain_as_json(const std::optional<model::Speedup>& forecast, std::optional<double> ceiling) {
  if (forecast) return speedup_as_json(*forecast, "forecast");
  if (!ceiling) return {};
  return {
      {"kind", "ceiling"}, {"expected", nullptr}, {"low", 1.0}, {"high", to_thousandths(*ceiling)}};
}

std::string code_of(model::Limit limit) {
  return fill("{model|device|loop|cpu|input|ranks}", model::Values(1, limit));
}

std::string limit_in_words(model::Limit limit) {
  return fill(
      "{the model's own computing|the device's own work|the loop's work on the host|the number of "
      "cores|loading|the wait for other ranks}",
      model::Values(1, limit));
}

Json proposal_as_json(const std::optional<model::Proposal>& proposal) {
  if (!proposal) return {};
  return {{"set", settings_as_json(proposal->set)},
          {"speedup", gain_as_json(proposal->forecast, proposal->ceiling)},
          {"next_limit", proposal->next_limit ? Json(code_of(*proposal->next_limit)) : Json()},
          {"remarks", describe(proposal->remarks)}};
}

Json curve_as_json(const std::optional<model::WorkerCurve>& curve) {
  if (!curve) return {};
  Json points = Json::array();
  for (const auto& [workers, speedup] : curve->points)
    points.push_back({{"workers", workers}, {"speedup", speedup_as_json(speedup, "forecast")}});
  return {{"current", curve->current},
          {"best", curve->best},
          {"most_that_fit", curve->most_that_fit ? Json(*curve->most_that_fit) : Json()},
          {"points", points}};
}

std::string format_ratio(double value, double expected) {
  return fmt::format("{:.{}f}", value, expected < 1.5 ? 2 : 1);
}

std::string gain_in_words(const std::optional<model::Speedup>& forecast,
                          std::optional<double> ceiling) {
  if (!forecast) return ceiling ? fmt::format("At most {:.1f}x faster.", *ceiling) : "";
  const auto [expected, low, high] = *forecast;
  const std::string range =
      fmt::format("({} to {})", format_ratio(low, expected), format_ratio(high, expected));
  if (expected < kNoticeableGain && expected > 1 / kNoticeableGain)
    return fmt::format("About no change {}.", range);
  return fmt::format("About {}x {} {}.", format_ratio(expected, expected),
                     expected > 1 ? "faster" : "the speed", range);
}

void write_labelled(Page& page, std::string_view label, const std::string& text,
                    Ink ink = Ink::Bold) {
  page.write(fmt::format("{}: ", label), ink).wrap(text).end_line();
}

std::string describe_proposal(const model::Proposal& proposal) {
  std::string text = gain_in_words(proposal.forecast, proposal.ceiling);
  if (text.empty()) text = "No forecast.";
  if (proposal.next_limit)
    text += fmt::format(" Then {} would set the pace.", limit_in_words(*proposal.next_limit));
  if (!proposal.remarks.empty())
    text += fmt::format(" Note: {}.", join(describe(proposal.remarks), "; "));
  return text;
}

void write_settings(Page& page, const std::vector<model::AppliedSetting>& settings) {
  for (const model::AppliedSetting& setting : settings) {
    const std::string name = fmt::format("{}={}", setting.key, setting.value);
    if (setting.applied) {
      write_labelled(page, "Set",
                     changes_made_by(setting.key).empty()
                         ? name + ", which leaves results the same"
                         : fmt::format("{}, which changes {}", name, changes_made_by(setting.key)));
    } else if (setting.refusals.empty()) {
      write_labelled(page, "Not set", name + " met nothing to apply to", Ink::Yellow);
    }
    for (const std::string& why : setting.refusals)
      write_labelled(page, "Refused", fmt::format("{}: {}", name, why), Ink::Yellow);
  }
}

void write_next_step(Page& page, const model::Diagnosis& diagnosis) {
  if (diagnosis.forecasts.trials.empty() || !diagnosis.job ||
      diagnosis.verdict != model::Verdict::Slow)
    return;
  page.write("Next: ", Ink::Bold)
      .write("stoker tune -- " + command_to_paste(diagnosis.job->command))
      .end_line();
}

}  // namespace

Json settings_as_json(const std::map<std::string, std::string>& settings) {
  Json object = Json::object();
  for (const auto& [key, value] : settings) {
    const Json parsed = Json::parse(value, nullptr, false);
    object[key] = parsed.is_number() || parsed.is_boolean() ? parsed : Json(value);
  }
  return object;
}

Json speedup_as_json(const model::Speedup& speedup, std::string_view kind) {
  return {{"kind", kind},
          {"expected", to_thousandths(speedup.expected)},
          {"low", to_thousandths(speedup.low)},
          {"high", to_thousandths(speedup.high)}};
}

Json fix_as_json(const model::Fix& fix, model::Framework framework) {
  const Worded worded = in_parts(describe(fix.action, framework));
  Json object = {{"summary", worded.sentence}};
  if (!worded.code.empty()) object["code"] = worded.code;
  if (!fix.set.empty()) object["set"] = settings_as_json(fix.set);
  object["changes_results"] = fix.changes_results;
  object["speedup"] = gain_as_json(fix.forecast, fix.ceiling);
  return object;
}

void add_forecasts(const model::Diagnosis& diagnosis, Json& report) {
  const model::Forecasts& forecasts = diagnosis.forecasts;
  report["all_fixes"] = proposal_as_json(forecasts.all_fixes);
  report["what_if"] = proposal_as_json(forecasts.what_if);
  report["worker_curve"] = curve_as_json(forecasts.workers);
  report["replay"] = {
      {"error", forecasts.replay_error ? Json(to_thousandths(*forecasts.replay_error)) : Json()},
      {"no_forecast", forecasts.obstacle ? Json(describe(*forecasts.obstacle)) : Json()}};
  Json& settings = report["settings"] = Json::array();
  for (const model::AppliedSetting& setting : forecasts.settings) {
    settings.push_back({{"key", setting.key},
                        {"value", settings_as_json({{"", setting.value}}).front()},
                        {"applied", setting.applied},
                        {"changes_results", !changes_made_by(setting.key).empty()},
                        {"refusals", setting.refusals}});
  }
}

std::string describe_speedup(const model::Speedup& speedup) {
  const auto [expected, low, high] = speedup;
  return fmt::format("{}x ({} to {})", format_ratio(expected, expected),
                     format_ratio(low, expected), format_ratio(high, expected));
}

std::string describe_gain(const model::Fix& fix) {
  const std::string gain = gain_in_words(fix.forecast, fix.ceiling);
  return gain.empty() ? "" : " " + gain;
}

void write_forecasts(Page& page, const model::Diagnosis& diagnosis) {
  const model::Forecasts& forecasts = diagnosis.forecasts;
  if (!forecasts.all_fixes && !forecasts.what_if && forecasts.settings.empty()) return;
  page.blank_line();
  write_settings(page, forecasts.settings);
  const auto problems = std::count_if(diagnosis.findings.begin(), diagnosis.findings.end(),
                                      [](const model::Finding& each) { return each.is_problem(); });
  if (forecasts.all_fixes && problems > 1) {
    write_labelled(page, "All fixes together", describe_proposal(*forecasts.all_fixes));
  } else if (forecasts.all_fixes && forecasts.all_fixes->next_limit) {
    write_labelled(page, "After the fix",
                   limit_in_words(*forecasts.all_fixes->next_limit) + " would set the pace");
  }
  if (forecasts.all_fixes && forecasts.obstacle)
    write_labelled(page, "Gains are only upper bounds", describe(*forecasts.obstacle));
  if (forecasts.workers && forecasts.workers->most_that_fit) {
    write_labelled(page, "Workers",
                   fmt::format("memory and /dev/shm have room for only {}",
                               *forecasts.workers->most_that_fit));
  }
  if (forecasts.what_if) {
    std::vector<std::string> asked;
    for (const auto& [key, value] : forecasts.what_if->set)
      asked.push_back(fmt::format("{}={}", key, value));
    write_labelled(page, "What if",
                   fmt::format("{}? {}", join(asked, ", "), describe_proposal(*forecasts.what_if)));
  }
  write_next_step(page, diagnosis);
}

}  // namespace stoker::report
