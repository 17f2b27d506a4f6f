#include "base/masking/plain.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/masking/vocabulary.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker::masking {
namespace {

constexpr std::size_t kLongestPlainWord = 80;

std::string in_small_letters(std::string_view text) {
  std::string small(text);
  for (char& c : small) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return small;
}

// "CUDA" and "Error" for "CUDAError".
void add_humps(std::string_view run, std::vector<std::string>& parts) {
  const auto is_capital = [&](std::size_t i) { return run[i] >= 'A' && run[i] <= 'Z'; };
  const auto is_small = [&](std::size_t i) { return i < run.size() && run[i] >= 'a'; };
  std::size_t start = 0;
  for (std::size_t i = 1; i < run.size(); ++i) {
    if (!is_capital(i) || (is_capital(i - 1) && !is_small(i + 1))) continue;
    parts.push_back(in_small_letters(run.substr(start, i - start)));
    start = i;
  }
  parts.push_back(in_small_letters(run.substr(start)));
}

bool is_plain_part(std::string_view part) {
  static const Pattern numbered(R"(^([a-z]*)\d{1,3}d?$)");
  if (part.size() == 1 || is_common_word(part)) return true;
  const auto stem = numbered.groups_in(part);
  return stem && (stem->front().empty() ? part.size() <= 2 : takes_a_number(stem->front()));
}

}  // namespace

std::vector<std::string> parts_of(std::string_view name) {
  static const Pattern runs(R"(([A-Za-z\d]+(?:'[a-z]{1,2}\b)?))");
  std::vector<std::string> parts;
  for (const auto& run : runs.all_groups_in(name)) {
    if (std::string whole = in_small_letters(run[0]); is_common_word(whole)) {
      parts.push_back(std::move(whole));
    } else {
      add_humps(run[0], parts);
    }
  }
  return parts;
}

bool is_plain_word(std::string_view word) {
  static const Pattern shape(R"(^[\w.:#'-]+$)");
  if (word.size() > kLongestPlainWord || !shape.found_in(word)) return false;
  const std::vector<std::string> parts = parts_of(word);
  // Anything at all can be spelt in parts of one or two characters.
  const auto scraps = std::count_if(parts.begin(), parts.end(),
                                    [](const std::string& part) { return part.size() <= 2; });
  const bool has_substance = scraps < std::ssize(parts) && scraps <= 2 + std::ssize(parts) / 4;
  return (has_substance || word.size() <= 3 || parts.size() == 1) &&
         std::all_of(parts.begin(), parts.end(), is_plain_part);
}

bool is_plain_value(std::string_view value) {
  return is_plain_word(value) && !mentions_credential(value);
}

bool mentions_credential(std::string_view text) {
  const std::vector<std::string> parts = parts_of(text);
  return std::any_of(parts.begin(), parts.end(), is_credential_word);
}

bool names_credential(std::string_view name) {
  const std::vector<std::string> parts = parts_of(name);
  return std::any_of(parts.begin(), parts.end(), is_credential_word) &&
         !is_quantity_word(parts.back()) && parts.back() != "memory";
}

bool names_quantity(std::string_view name) {
  const std::vector<std::string> parts = parts_of(name);
  return std::any_of(parts.begin(), parts.end(), is_quantity_word) && !names_credential(name);
}

bool is_plain_number(std::string_view number) {
  static const Pattern small(R"(^[-+]?(\d{1,3}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?[jJ]?$)");
  static const Pattern round(R"(^-?[1-9][\d_]?[0_]*(\.0*)?$)");
  if (small.found_in(number) || round.found_in(number)) return true;
  const auto whole = parse_integer<std::uint64_t>(number);
  return whole && !number.starts_with('0') && (*whole >> std::countr_zero(*whole)) < 16;
}

bool is_quantity(std::string_view name, std::string_view number) {
  static const Pattern decimal(R"(^-?\d[\d_]{0,14}(\.\d*)?$)");
  return decimal.found_in(number) && names_quantity(name);
}

bool is_file_name(std::string_view name) {
  static const Pattern file(
      R"(^([\w.+-]+)\.(py|pyx|sh|ipynb|c|cc|cpp|cu|cuh|h|hpp|so(\.\d+)*|ya?ml|toml|cfg|ini|jsonl?)"
      R"(|csv|tsv|txt|log|pth?|ckpt|safetensors|bin|np[yz]|pkl|h5|hdf5|parquet|arrow|tar|gz|zip)"
      R"(|pack|jpe?g|JPEG|png|wav|flac|mp[34])(:\d{1,5}){0,2}$)");
  // A token has long runs in which letters and digits are mixed.
  static const Pattern stem(R"(^([._+-]*([A-Za-z]?[a-z]{0,15}\d{0,4}|\d+)([._+-]+|$))+$)");
  const auto groups = file.groups_in(name);
  return groups && (stem.found_in(groups->front()) || is_plain_word(groups->front()));
}

std::string mask_path(std::string_view path) {
  std::vector<std::string> names;
  bool is_secret = false;
  for (const std::string_view name : split(path, '/')) {
    const bool is_plain = name.empty() || name == "~" || is_plain_word(name) || is_file_name(name);
    names.emplace_back(is_plain && !is_secret ? name : kMask);
    is_secret = names_credential(name);
  }
  return join(names, "/");
}

}  // namespace stoker::masking
