#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The settings that Stoker can forecast and apply. python/stoker/hook/settings.py applies them.
// Settings files hold these names, so none may be renamed or removed.
namespace stoker::forecast {

// From a key to "true", "false" or a whole number. A key is a setting's name or, for one loader
// among several, "loader.FILE:LINE.NAME".
using Settings = std::map<std::string, std::string>;

struct Setting {
  std::string_view name;
  int least = 0;
  int most = 0;              // 0 for one that is true or false.
  std::string_view changes;  // What it can do to the job's results; empty if nothing.
  std::string_view edit;     // The same in the user's source, with {} for the value.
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
std::string source_edit(std::string_view key, std::string_view value);

}  // namespace stoker::forecast
