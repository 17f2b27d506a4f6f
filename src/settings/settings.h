#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The settings that Stoker can forecast and apply. python/stoker/hook/apply_settings.py applies
// them. Settings files hold these names, so none may be renamed or removed.
#include "model/result/diagnosis.h"

namespace stoker::settings {

// A key is a setting's name or, for one loader among several, "loader.FILE:LINE.NAME".
using model::Settings;

// What a setting can do to the job's results.
enum class Changes { Nothing, Rounding, Arithmetic, DrawsAndOrder, DrawsAndPixels, LaterEpochs };

struct Setting {
  std::string_view name;
  std::vector<std::string_view> choices;  // Its values, unless it is a whole number.
  int least = 0;
  int most = 0;
  Changes changes = Changes::Nothing;
  std::string_view edit;  // The same in the user's source, with {} for the value.
  bool is_for_model = false;
};

std::span<const Setting> all_settings();

struct Key {
  const Setting& setting;
  std::string loader;  // "FILE:LINE", or empty for every loader.
};

// These throw Error, saying what is allowed.
Key parse_key(std::string_view key);
std::string parse_value(std::string_view key, std::string_view value);

// Splits "a=1,b=2", checking neither names nor values.
std::map<std::string, std::string> parse_assignments(std::string_view text);
std::string describe(const Settings& settings);

std::string key_for_loader(std::string_view name, std::string_view loader);
// Whether "FILE:LINE" names this place. FILE may be any last parts of the path.
bool addresses(std::string_view loader, std::string_view file, int line);

bool changes_results(const Settings& settings);
bool drops_workers(const Settings& settings);
// Whether a trial must show that the model still learns the same under them.
bool changes_arithmetic(const Settings& settings);
std::string source_edit(std::string_view key, std::string_view value,
                        model::Style style = model::Style::Loop);

// Empty if only the user can apply it.
Settings settings_for(const model::Action& action);

}  // namespace stoker::settings
