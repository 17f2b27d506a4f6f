#include "data/store/store.h"

#include <glob.h>
#include <unistd.h>

#include "base/pattern.h"
#include "base/text.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/url_text.h"
#include "data/formats/json.h"

namespace stoker::data {
namespace {

constexpr std::size_t kMostNamesOfPattern = 1'000'000;
constexpr std::size_t kLongestPattern = 4096;

std::vector<std::string> choices_in(std::string_view braces) {
  static const Pattern range(R"(^(\d{1,15})\.\.(\d{1,15})$)");
  std::vector<std::string> choices;
  const auto ends = range.groups_in(braces);
  if (!ends) {
    for (const std::string_view choice : split(braces, ',')) choices.emplace_back(choice);
    return choices;
  }
  const long long first = parse_integer(ends->front()).value_or(0);
  const long long last = parse_integer(ends->back()).value_or(0);
  const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
  const std::size_t width = is_padded(ends->front()) || is_padded(ends->back())
                                ? std::max(ends->front().size(), ends->back().size())
                                : 1;
  for (long long step = 0; step <= std::abs(last - first) && choices.size() <= kMostNamesOfPattern;
       ++step)
    choices.push_back(fmt::format("{:0{}}", first + (last < first ? -step : step), width));
  return choices;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  if (pattern.size() > kLongestPattern)
    fail("is longer than the limit of {} bytes", kLongestPattern);
  std::vector<std::string> names = {""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::size_t open = std::min(rest.find('{'), rest.size());
    const std::size_t close = rest.find('}', open);
    const bool has_braces = close != std::string_view::npos;
    const std::vector<std::string> choices =
        has_braces ? choices_in(rest.substr(open + 1, close - open - 1))
                   : std::vector<std::string>{""};
    if (names.size() * choices.size() > kMostNamesOfPattern)
      fail("names more than the limit of {} files", kMostNamesOfPattern);
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& choice : choices)
        longer.push_back(
            std::string(name).append(has_braces ? rest.substr(0, open) : rest).append(choice));
    }
    names = std::move(longer);
    rest.remove_prefix(has_braces ? close + 1 : rest.size());
  }
  return names;
}

std::vector<std::string> matches_of(const std::string& pattern, const Store& store) {
  std::vector<std::string> paths;
  if (is_url(pattern)) {
    // In a URL, a question mark begins the query.
    if (!contains(pattern, "*")) return {pattern};
    for (const Json& url :
         parse_json(store.services().helper.ask(R"(["glob", )" + json_string(pattern) + "]")).items)
      paths.push_back(url.string());
    return paths;
  }
  if (exists(pattern) || pattern.find_first_of("*?[") == std::string::npos) return {pattern};
  glob_t found{};
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths);  // Not by the locale, on which ranks may differ.
  return paths;
}

}  // namespace

Store::Store(StoreOptions options) : options_(std::move(options)) {
  options_.cache = resolved_path(options_.cache.empty() ? default_cache_folder() : options_.cache);
  if (!options_.python.empty()) return;
  options_.python = parent_folder(read_link("/proc/self/exe")) + "/python3";
  if (!exists(options_.python)) options_.python = "python3";
}

Store::~Store() {
  if (const Services* own = services_; own != nullptr && own->process == getpid()) delete own;
}

Store::Services& Store::services() const {
  Services* known = services_;
  if (known != nullptr && known->process == getpid()) return *known;
  std::unique_ptr<Services> own(new Services{{options_.memory_bytes, fewest_kept_},
                                             {options_.cache, options_.cache_bytes},
                                             {options_.python, options_.helper_setup},
                                             {},
                                             getpid()});
  return services_.compare_exchange_strong(known, own.get()) ? *own.release() : *known;
}

bool is_url(std::string_view path) {
  const std::size_t end = path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+");
  return end > 0 && end != std::string_view::npos && path.substr(end).starts_with("://");
}

std::vector<std::string> expand_pattern(const std::string& pattern, const Store& store) {
  if (exists(pattern)) return {pattern};
  std::vector<std::string> paths;
  about(without_keys(pattern), [&] {
    for (const std::string& name : expand_braces(pattern)) {
      const std::vector<std::string> matches = matches_of(name, store);
      if (matches.empty()) fail("matches no file");
      paths.insert(paths.end(), matches.begin(), matches.end());
    }
  });
  return paths;
}

}  // namespace stoker::data
