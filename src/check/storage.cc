#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/file.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "check/check.h"
#include "probe/storage.h"

namespace stoker::check {
namespace {

namespace fs = std::filesystem;

constexpr Nanos kListingTime = kSecond;
constexpr std::size_t kFilesTimed = 40;
constexpr std::size_t kBlockSize = 4096;
constexpr double kSlowReadMs = 2;

void answer(const std::string& line) { write_all(STDOUT_FILENO, line + "\n"); }

// Direct reads go past the page cache without emptying it.
void time_read(const std::string& path, std::uint64_t offset) {
  alignas(kBlockSize) static char block[kBlockSize];
  const Nanos start = now();
  Fd file(open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
  const bool is_direct = static_cast<bool>(file);
  if (!is_direct) file = open_for_reading(path);
  if (pread(file.get(), block, sizeof block,
            static_cast<off_t>(offset / kBlockSize * kBlockSize)) >= 0)
    answer(fmt::format("{} {}", is_direct ? "cold" : "cached", now() - start));
}

}  // namespace

void measure_storage(const std::string& path) {
  std::error_code error;
  const std::string real = fs::canonical(path, error);
  if (error || access(real.c_str(), R_OK) != 0)
    return answer("error " + (error ? error.message() : std::strerror(errno)));
  if (const auto mount = probe::mount_of(read_file("/proc/self/mountinfo").value_or(""), real))
    answer(fmt::format("mount {} ({})", printable(mount->point), mount->type));

  std::vector<std::pair<std::string, std::uint64_t>> files;
  std::uint64_t bytes = 0;
  const auto add = [&](const fs::directory_entry& entry) {
    const std::uint64_t size = entry.is_regular_file(error) ? entry.file_size(error) : 0;
    if (size == 0 || error) return;
    bytes += size;
    files.emplace_back(entry.path(), size);
  };
  add(fs::directory_entry(real, error));
  fs::recursive_directory_iterator entry(real, fs::directory_options::skip_permission_denied,
                                         error);
  for (const Nanos end = now() + kListingTime; entry != fs::end(entry) && now() < end;
       entry.increment(error))
    add(*entry);
  answer(fmt::format("{} {} {}", entry == fs::end(entry) ? "all" : "some", files.size(), bytes));

  std::mt19937_64 random(1);
  std::shuffle(files.begin(), files.end(), random);
  for (std::size_t i = 0; i < kFilesTimed && !files.empty(); ++i) {
    const auto& [name, size] = files[i % files.size()];
    time_read(name, random() % size);
  }
}

Checks check_storage(const std::string& path, const std::string& answers,
                     model::Reading available_bytes) {
  using model::Fitness;
  std::vector<std::string> parts;
  std::vector<Nanos> reads;
  bool are_cold = true;
  for (const std::string_view line : split(answers, '\n')) {
    const std::vector<std::string_view> fields = words(line);
    if (fields.size() < 2) continue;
    const long long number = parse_integer(fields.back()).value_or(0);
    if (fields[0] == "error") throw Error(fmt::format("{}: {}", path, line.substr(6)));
    if (fields[0] == "mount") parts.push_back(fmt::format("on {}", line.substr(6)));
    if (fields[0] == "all" || fields[0] == "some") {
      parts.push_back(fmt::format("{}{}, {}", fields[0] == "all" ? "" : "at least ",
                                  count_of(parse_integer(fields[1]).value_or(0), "file"),
                                  format_bytes(number)));
      if (available_bytes && (number > *available_bytes || fields[0] == "all"))
        parts.back() += number > *available_bytes ? ", too much for the page cache"
                                                  : ", which fits the page cache";
    }
    if (fields[0] == "cold" || fields[0] == "cached") reads.push_back(number);
    are_cold &= fields[0] != "cached";
  }
  if (parts.empty())
    return {{"storage", Fitness::Problem, path + " did not answer in four seconds",
             "Check that its file server is up."}};
  const double ms = to_ms(median(reads));
  if (!reads.empty())
    parts.push_back(fmt::format("opening a file and reading a block takes {}{}", format_ms(ms),
                                are_cold ? "" : ", perhaps from a cache"));
  const bool is_slow = ms > kSlowReadMs;
  return {{"storage",
           is_slow         ? Fitness::Warning
           : reads.empty() ? Fitness::Unknown
                           : Fitness::Ok,
           path + " is " + join(parts, "; "),
           is_slow ? fmt::format("That is {} files a second for each worker. `stoker data inspect "
                                 "{}` measures what would help.",
                                 format_number(1000 / ms), shell_quote(path))
                   : ""}};
}

}  // namespace stoker::check
