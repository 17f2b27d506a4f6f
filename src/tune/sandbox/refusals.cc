#include "tune/sandbox/refusals.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace stoker::tune {
namespace {

constexpr std::size_t kMostRefusals = 16;
constexpr const char* kRefusalsFile = "/refusals";

}  // namespace

void RefusalLog::note(const std::string& place, bool is_lookup) {
  const auto known = std::find_if(refusals_.begin(), refusals_.end(),
                                  [&](const Refusal& each) { return each.place == place; });
  if (known != refusals_.end()) {
    known->last_time = now();
    known->is_lookup &= is_lookup;
  } else if (refusals_.size() < kMostRefusals) {
    refusals_.push_back({place, is_lookup, now()});
  }
  save();
}

void RefusalLog::withdraw(const std::string& place) {
  if (std::erase_if(refusals_, [&](const Refusal& each) { return each.place == place; }) > 0)
    save();
}

void RefusalLog::save() const {
  std::string text;
  for (const Refusal& each : refusals_)
    text += fmt::format("{}\t{:d}\t{}\n", each.last_time, each.is_lookup, printable(each.place));
  const Fd file(open((folder_ + kRefusalsFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  // Cut only afterwards, so that a reader never finds it empty.
  if (write_all(file.get(), text)) std::ignore = ftruncate(file.get(), text.size());
}

std::vector<Refusal> read_refusals(const std::string& folder) {
  const std::string text = read_file(folder + kRefusalsFile).value_or("");
  std::vector<Refusal> refusals;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() < 3) continue;
    refusals.push_back(
        {std::string(fields[2]), fields[1] == "1", parse_integer(fields[0]).value_or(0)});
  }
  return refusals;
}

}  // namespace stoker::tune
