#include "data/common/file_stamp.h"

#include <sys/stat.h>

namespace stoker::data {

FileStamp stamp_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  // Unsigned, since a file system may give any date.
  const std::uint64_t changed =
      static_cast<std::uint64_t>(status.st_ctim.tv_sec) * kSecond + status.st_ctim.tv_nsec;
  return {{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
          static_cast<Nanos>(changed),
          status.st_ino};
}

void wait_for_next_tick(Nanos latest_status_change) {
  constexpr Nanos kMostClockSkew = 3600 * kSecond;  // Between this host and a file server.
  constexpr Nanos kFineTick = 20 * kMillisecond;
  constexpr Nanos kCoarseTick = 2 * kSecond;  // Lustre counts in seconds, and FAT in twos.
  if (latest_status_change < now(CLOCK_REALTIME) - kMostClockSkew) return;
  const Nanos end = now() + (latest_status_change % kSecond == 0 ? kCoarseTick : kFineTick);
  for (Nanos left = 0; (left = end - now()) > 0;) sleep_for(left);
}

}  // namespace stoker::data
