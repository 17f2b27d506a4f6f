#include "tune/settings_file.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "launch/placement/controls.h"

namespace stoker::tune {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::size_t kLargestFile = 64 << 10;
constexpr std::ptrdiff_t kMostDotsInLine = 64;  // The parser recurses once for each part of a key.

void collect(const toml::table& table, const std::string& prefix, const std::string& path,
             Settings& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (node.is_table()) {
      collect(*node.as_table(), key + ".", path, settings);
    } else if (key != "version") {
      std::ostringstream text;
      node.visit([&](const auto& value) { text << value; });
      try {
        const std::string value =
            settings::parse_value(key, node.is_integer() ? std::to_string(node.as_integer()->get())
                                                         : node.value_or(text.str()));
        if (!settings.emplace(key, value).second) throw Error(key + " is set twice");
      } catch (const Error& error) {
        throw Error(fmt::format("{}:{}: {}", path, node.source().begin.line, error.what()));
      }
    }
  }
}

bool is_taken(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool holds(const std::string& path, const Settings& settings) {
  try {
    return read_settings(path) == settings;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Settings parse_settings(std::string_view text, const std::string& path) {
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with('#') && std::count(line.begin(), line.end(), '.') > kMostDotsInLine)
      throw Error(path + ": a key is nested too deeply");
  }
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: not valid TOML: {}", path, error.source().begin.line,
                            error.description()));
  }
  if (table.contains("version") && table["version"].value<int>() != kFormatVersion)
    throw Error(
        fmt::format("{}: this Stoker reads settings of version {} only", path, kFormatVersion));
  Settings settings;
  collect(table, "", path, settings);
  return settings;
}

Settings read_settings(const std::string& path) {
  if (!open_for_reading(path)) throw system_error(path);
  const std::optional<std::string> text = read_file(path, kLargestFile);
  if (!text) throw Error(path + ": not a settings file, which is a plain file of at most 64 KB");
  return parse_settings(*text, path);
}

std::string format_settings(const Settings& settings, const std::string& comment) {
  std::map<std::string, std::string> tables;
  for (const auto& [key, value] : settings) {
    const std::string loader = settings::parse_key(key).loader;
    std::ostringstream heading;
    heading << key.substr(0, key.find('.'));
    if (!loader.empty())
      heading << '.' << toml::toml_formatter(toml::value(loader), toml::format_flags::none);
    const bool is_word = value != "true" && value != "false" && !parse_integer<int>(value);
    tables[heading.str()] += fmt::format("{0} = {1}{2}{1}\n", key.substr(key.rfind('.') + 1),
                                         is_word ? "\"" : "", value);
  }
  std::string text = fmt::format("# {}\nversion = {}\n", printable(comment), kFormatVersion);
  for (const auto& [heading, lines] : tables) text += fmt::format("\n[{}]\n{}", heading, lines);
  return text;
}

std::string save_settings(const Settings& settings, const std::string& path,
                          const std::string& comment) {
  const std::string stem = path.ends_with(".toml") ? path.substr(0, path.size() - 5) : path;
  std::string free = path;
  for (int number = 2; is_taken(free); ++number) {
    if (holds(free, settings)) return free;
    free = fmt::format("{}-{}.toml", stem, number);
  }
  write_new_file(free, format_settings(settings, comment));
  return free;
}

void apply_settings(const Settings& settings, launch::RunOptions& run) {
  for (const auto& [key, value] : settings) {
    run.hook_options["set:" + key] = value;
    if (key == "threads.torch")
      run.environment["OMP_NUM_THREADS"] = run.environment["MKL_NUM_THREADS"] = value;
    if (key == "threads.blas")
      run.environment["OPENBLAS_NUM_THREADS"] = run.environment["NUMEXPR_NUM_THREADS"] = value;
    if (key == "cpu.pin" && value == "true") launch::apply_controls({.pin = true}, run);
    if (key == "debug.launch_blocking") run.environment["CUDA_LAUNCH_BLOCKING"] = "0";
  }
}

}  // namespace stoker::tune
