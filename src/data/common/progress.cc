#include "data/common/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"

namespace stoker::data {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

}  // namespace

void tell(std::string_view message) {
  const std::string_view start = isatty(STDERR_FILENO) != 0 ? kClearLine : "";
  write_all(STDERR_FILENO, fmt::format("{}stoker: {}\n", start, printable(message)));
}

int launcher_rank() {
  for (const char* name : {"RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (const char* text = std::getenv(name))
      return std::max(0, parse_integer<int>(text).value_or(0));
  }
  return 0;
}

Progress::Progress(std::string verb, std::string noun, std::uint64_t total, bool shown)
    : verb_(std::move(verb)),
      noun_(std::move(noun)),
      total_(total),
      shown_(shown),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_showing_(started_ + kSecond / 2) {}

Progress::~Progress() {
  if (shown_ && on_terminal_) write_all(STDERR_FILENO, kClearLine);
}

void Progress::add(std::uint64_t count) {
  const std::uint64_t done = done_ += count;
  if (!shown_) return;
  const Nanos time = now();
  Nanos due = next_showing_;
  const Nanos pause = on_terminal_ ? kSecond / 5 : 10 * kSecond;
  if (time < due || !next_showing_.compare_exchange_strong(due, time + pause)) return;
  const std::uint64_t all = std::min(total_, done + found_done_);
  const double rate = ratio(done, to_seconds(time - started_));
  std::string line = fmt::format("{} {} of {} ({})", verb_, format_number(all),
                                 count_of(total_, noun_), format_percent(ratio(all, total_)));
  if (rate > 0)
    line +=
        fmt::format(", {}/s, {} left", format_number(rate), format_duration((total_ - all) / rate));
  if (on_terminal_) {
    write_all(STDERR_FILENO, fmt::format("{}{}", kClearLine, line));
  } else {
    tell(line);
  }
}

}  // namespace stoker::data
