#include "report/outlook.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"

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

Json prospect_as_json(const std::optional<model::Prospect>& prospect) {
  if (!prospect) return {};
  return {{"set", settings_as_json(prospect->set)},
          {"speedup", gain_as_json(prospect->forecast, prospect->ceiling)},
          {"next_limit", prospect->next_limit.empty() ? Json() : Json(prospect->next_limit)},
          {"remarks", prospect->remarks}};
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

std::string_view limit_in_words(std::string_view limit) {
  if (limit == "cpu") return "the number of cores";
  if (limit == "input") return "loading";
  if (limit == "ranks") return "the wait for other ranks";
  if (limit == "device") return "the device's own work";
  return limit == "loop" ? "the loop's work on the host" : "the loop's own work";
}

void write_labelled(Page& page, std::string_view label, const std::string& text,
                    Ink ink = Ink::Bold) {
  page.write(fmt::format("{}: ", label), ink).wrap(text).end_line();
}

std::string describe_prospect(const model::Prospect& prospect) {
  std::string text = gain_in_words(prospect.forecast, prospect.ceiling);
  if (text.empty()) text = "No forecast.";
  if (!prospect.next_limit.empty())
    text += fmt::format(" The limit would then be {}.", limit_in_words(prospect.next_limit));
  if (!prospect.remarks.empty()) text += fmt::format(" Note: {}.", join(prospect.remarks, "; "));
  return text;
}

void write_settings(Page& page, const std::vector<model::AppliedSetting>& settings) {
  for (const model::AppliedSetting& setting : settings) {
    const std::string name = fmt::format("{}={}", setting.key, setting.value);
    if (setting.applied) {
      write_labelled(page, "Set",
                     setting.changes.empty()
                         ? name + ", which leaves results the same"
                         : fmt::format("{}, which changes {}", name, setting.changes));
    } else if (setting.refusals.empty()) {
      write_labelled(page, "Not set", name + " met nothing to apply to", Ink::Yellow);
    }
    for (const std::string& why : setting.refusals)
      write_labelled(page, "Refused", fmt::format("{}: {}", name, why), Ink::Yellow);
  }
}

void write_next_step(Page& page, const model::Diagnosis& diagnosis) {
  if (diagnosis.outlook.trials.empty() || !diagnosis.job ||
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

Json fix_as_json(const model::Fix& fix) {
  Json object = {{"summary", fix.summary}};
  if (!fix.set.empty()) object["set"] = settings_as_json(fix.set);
  object["changes_results"] = fix.changes_results;
  object["speedup"] = gain_as_json(fix.forecast, fix.ceiling);
  return object;
}

void add_outlook(const model::Diagnosis& diagnosis, Json& report) {
  const model::Outlook& outlook = diagnosis.outlook;
  report["all_fixes"] = prospect_as_json(outlook.all_fixes);
  report["what_if"] = prospect_as_json(outlook.what_if);
  report["worker_curve"] = curve_as_json(outlook.workers);
  report["replay"] = {
      {"error", outlook.replay_error ? Json(to_thousandths(*outlook.replay_error)) : Json()},
      {"no_forecast", outlook.no_forecast.empty() ? Json() : Json(outlook.no_forecast)}};
  Json& settings = report["settings"] = Json::array();
  for (const model::AppliedSetting& setting : outlook.settings) {
    settings.push_back({{"key", setting.key},
                        {"value", settings_as_json({{"", setting.value}}).front()},
                        {"applied", setting.applied},
                        {"changes_results", !setting.changes.empty()},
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

void write_outlook(Page& page, const model::Diagnosis& diagnosis) {
  const model::Outlook& outlook = diagnosis.outlook;
  if (!outlook.all_fixes && !outlook.what_if && outlook.settings.empty()) return;
  page.blank_line();
  write_settings(page, outlook.settings);
  const auto problems = std::count_if(diagnosis.findings.begin(), diagnosis.findings.end(),
                                      [](const model::Finding& each) { return each.is_problem(); });
  if (outlook.all_fixes && problems > 1) {
    write_labelled(page, "All fixes together", describe_prospect(*outlook.all_fixes));
  } else if (outlook.all_fixes && !outlook.all_fixes->next_limit.empty()) {
    write_labelled(page, "Limit after the fix",
                   std::string(limit_in_words(outlook.all_fixes->next_limit)));
  }
  if (outlook.all_fixes && !outlook.no_forecast.empty())
    write_labelled(page, "Gains are ceilings", outlook.no_forecast);
  if (outlook.workers && outlook.workers->most_that_fit) {
    write_labelled(
        page, "Workers",
        fmt::format("memory and /dev/shm have room for only {}", *outlook.workers->most_that_fit));
  }
  if (outlook.what_if) {
    std::vector<std::string> asked;
    for (const auto& [key, value] : outlook.what_if->set)
      asked.push_back(fmt::format("{}={}", key, value));
    write_labelled(page, "What if",
                   fmt::format("{}? {}", join(asked, ", "), describe_prospect(*outlook.what_if)));
  }
  write_next_step(page, diagnosis);
}

}  // namespace stoker::report
