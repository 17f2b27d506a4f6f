#include "probe/disks.h"

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/statistics.h"
#include "base/text.h"

namespace stoker::probe {

std::vector<model::DiskLoad> DiskWatcher::read(Nanos time) {
  constexpr int kReads = 0, kSectorsRead = 2, kReadMs = 3, kWrites = 4, kSectorsWritten = 6,
                kWriteMs = 7, kBusyMs = 9;
  constexpr double kSectorBytes = 512;
  const double seconds = to_seconds(time - std::exchange(last_, time));
  const std::string text = read_file(root_ + "/proc/diskstats").value_or("");
  std::vector<model::DiskLoad> loads;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = words(line);
    if (fields.size() < 13 || fields[3] == "0" ||
        !exists((root_ + "/sys/block/").append(fields[2])))
      continue;
    const auto [known, is_new] = counters_.try_emplace(std::string(fields[2]));
    std::array<double, 10> grown{};
    for (std::size_t i = 0; i < grown.size(); ++i) {
      const std::int64_t value = parse_integer(fields[3 + i]).value_or(0);
      grown[i] = std::max<std::int64_t>(value - std::exchange(known->second[i], value), 0);
    }
    if (is_new) continue;
    const double operations = grown[kReads] + grown[kWrites];
    loads.push_back({known->first, ratio(grown[kSectorsRead] * kSectorBytes, seconds),
                     ratio(grown[kSectorsWritten] * kSectorBytes, seconds),
                     ratio(operations, seconds),
                     std::min(ratio(grown[kBusyMs], seconds * 1000), 1.0),
                     operations > 0 ? std::optional((grown[kReadMs] + grown[kWriteMs]) / operations)
                                    : std::nullopt});
  }
  std::stable_sort(loads.begin(), loads.end(),
                   [](const auto& a, const auto& b) { return a.busy_share > b.busy_share; });
  return loads;
}

}  // namespace stoker::probe
