#include "report/html.h"

#include <cmath>

#include "report/json.h"
#include "report/json_text.h"

namespace stoker::report {
namespace {

const std::map<std::string_view, std::string_view> kPageFiles = {
#include "page_files.inc"
};

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

// Stacks refer to a list of names, since they share most of their frames.
Json profile_data(const model::Profile& profile) {
  std::map<std::string_view, std::size_t> ids;
  Json names = Json::array();
  Json stacks = Json::array();
  for (const model::WeighedStack& stack : profile.stacks) {
    Json row = {rounded(stack.ms)};
    for (const std::string& frame : stack.frames) {
      const auto [id, added] = ids.try_emplace(frame, ids.size());
      if (added) names.push_back(frame);
      row.push_back(id->second);
    }
    stacks.push_back(std::move(row));
  }
  return {{"name", profile.name}, {"frames", names}, {"stacks", stacks}};
}

Json bins_data(const std::vector<model::StepBin>& bins) {
  Json data = Json::array();
  for (const model::StepBin& bin : bins) {
    Json buckets = Json::object();
    for (const auto& [bucket, ms] : bin.ms) buckets[std::string(name_of(bucket))] = rounded(ms);
    data.push_back({{"start", bin.start_s},
                    {"end", bin.end_s},
                    {"first", bin.first_step},
                    {"count", bin.steps},
                    {"ms", buckets}});
  }
  return data;
}

Json series_data(const std::vector<model::Series>& all) {
  Json data = Json::array();
  for (const model::Series& series : all) {
    data.push_back({{"panel", series.panel},
                    {"name", series.name},
                    {"unit", series.unit},
                    {"limit", series.limit.value_or(0)},
                    {"points", series.points}});
  }
  return data;
}

Json run_data(const model::RunChart& run) {
  constexpr const char* kEvents[] = {"first step", "steady", "slower from here", "steps grow",
                                     "memory grows"};
  Json marks = Json::array();
  for (const auto& [at_s, event] : run.marks)
    marks.push_back({at_s, kEvents[static_cast<int>(event)]});
  return {{"length", run.length_s},
          {"steps", bins_data(run.steps)},
          {"memory", series_data(run.memory)},
          {"pauses", run.pauses},
          {"marks", marks}};
}

Json chart_data(const model::Charts& charts) {
  Json data = {{"steps", bins_data(charts.steps)},
               {"series", series_data(charts.series)},
               {"run", run_data(charts.run)},
               {"profiles", Json::array()},
               {"lines", Json::array()}};
  data["heat_map"] = Json::array();
  for (const model::RankRow& row : charts.heat_map) {
    Json values = Json::array();
    for (const double ms : row.ms) values.push_back(std::round(ms * 100) / 100);
    data["heat_map"].push_back(
        {{"rank", row.rank}, {"steps", row.steps_per_value}, {"ms", values}});
  }
  for (const model::Profile& profile : charts.profiles)
    data["profiles"].push_back(profile_data(profile));
  for (const model::LineCost& line : charts.lines) {
    data["lines"].push_back(
        {{"file", line.where.frame.file},
         {"line", line.where.frame.line},
         {"text", line.where.text},
         {"role", line.bucket ? "trainer" : "workers"},
         {"work", line.bucket ? name_of(*line.bucket) : "loading"},
         {"ms", rounded(line.ms)},
         {"exposed_ms", line.exposed_ms ? Json(rounded(*line.exposed_ms)) : Json()}});
  }
  return data;
}

// In JSON these occur only inside strings, where their escapes mean the same and end no element.
std::string without_markup(std::string_view json) {
  std::string safe;
  for (const char c : json) {
    safe += c == '<' ? "\\u003c" : c == '>' ? "\\u003e" : c == '&' ? "\\u0026" : std::string(1, c);
  }
  return safe;
}

}  // namespace

std::string to_html(const model::Diagnosis& diagnosis) {
  std::string scripts;
  for (const auto& [name, text] : kPageFiles) {
    if (name.ends_with(".js")) scripts += text;
  }
  std::string page(kPageFiles.at("page.html"));
  // From the last to the first, so that nothing filled in is searched again.
  const auto fill = [&](std::string_view slot, std::string_view text) {
    page.replace(page.find(slot), slot.size(), text);
  };
  fill("/*scripts*/", scripts);
  fill("/*charts*/", without_markup(dump(chart_data(diagnosis.charts))));
  fill("/*report*/", without_markup(to_json(diagnosis)));
  fill("/*style*/", kPageFiles.at("style.css"));
  return page;
}

}  // namespace stoker::report
