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

}  // namespace

std::vector<model::AppliedSetting> applied_settings(const model::Run& run) {
  std::map<std::string, model::AppliedSetting> settings;
  for (const model::Process& process : run.processes) {
    for (const model::Note* note : process.notes_on("setting")) {
      model::AppliedSetting& setting = settings[note->text("key")];
      setting.value = note->text("value");
      setting.applied |= note->integer("applied") == 1;
      const std::string why = note->text("refusal");
      if (!why.empty() && std::count(setting.refusals.begin(), setting.refusals.end(), why) == 0)
        setting.refusals.push_back(why);
    }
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
