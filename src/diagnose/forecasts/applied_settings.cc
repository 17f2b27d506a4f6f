#include "diagnose/forecasts/applied_settings.h"

#include <algorithm>

#include "base/error.h"
#include "forecast/settings.h"

namespace stoker::diagnose::forecasts {
namespace {

std::string changes_made_by(const std::string& key) {
  try {
    return std::string(forecast::parse_key(key).setting.changes);
  } catch (const Error&) {
    return "what this version of Stoker does not know";
  }
}

template <typename T>
void add_once(std::vector<T>& all, T one) {
  if (std::find(all.begin(), all.end(), one) == all.end()) all.push_back(std::move(one));
}

}  // namespace

std::vector<model::AppliedSetting> applied_settings(const model::Run& run) {
  std::map<std::string, model::AppliedSetting> settings;
  for (const model::Process& process : run.processes) {
    // By key and loader. A refusal takes back what went before it.
    std::map<std::pair<std::string, std::string>, bool> in_force;
    for (const model::Note* note : process.notes_on("setting")) {
      model::AppliedSetting& setting = settings[note->text("key")];
      setting.value = note->text("value");
      bool& is_in_force = in_force[{note->text("key"), note->text("loader")}];
      is_in_force |= note->integer("applied") == 1;
      setting.withdrawn |= note->integer("withdrawn") == 1;
      if (!note->text("safeguard").empty())
        add_once(setting.safeguards, {note->text("safeguard"), note->text("file")});
      if (!note->text("refusal").empty()) {
        add_once(setting.refusals, note->text("refusal"));
        // Older recordings do not say which loader was refused.
        if (!note->text("loader").empty()) is_in_force = false;
      }
    }
    for (const auto& [subject, is_in_force] : in_force)
      settings[subject.first].applied |= is_in_force;
  }
  std::vector<model::AppliedSetting> all;
  for (auto& [key, setting] : settings) {
    setting.key = key;
    setting.changes = changes_made_by(key);
    all.push_back(std::move(setting));
  }
  return all;
}

}  // namespace stoker::diagnose::forecasts
