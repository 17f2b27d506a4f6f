#include "data/convert/source_stamps.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/bytes.h"
#include "data/common/checksum.h"
#include "data/common/file_stamp.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"

namespace stoker::data {
namespace {

// A write through a memory map moves a stamp only if its page was clean, and Linux cleans a page
// about half a minute after the write that moved it.
constexpr Nanos kSettlingTime = 120 * kSecond;

// Returns the latest change to the status of its files.
Nanos stamp_sample(const Catalog& catalog, std::size_t sample, SourceStamps& into) {
  std::uint64_t fingerprint = 0;
  std::uint64_t whole_stamps = 0;
  Nanos latest = 0;
  const auto add = [&](const std::string& path, std::string_view name, std::string_view part) {
    const FileStamp stamp = stamp_of(path);
    fingerprint = checksum(part, checksum(bytes_of(stamp.copied), checksum(name, fingerprint)));
    whole_stamps = checksum(bytes_of(stamp), whole_stamps);
    latest = std::max(latest, stamp.status_changed);
  };
  for (const Catalog::File& file : catalog.files_of(sample))
    add(catalog.path(file), catalog.name(file), catalog.roles[file.role].field);
  if (catalog.records)
    add(catalog.records->file_of(sample), file_name(catalog.records->file_of(sample)),
        bytes_of(sample));
  for (const Column& column : catalog.columns)
    fingerprint = checksum(column.at(sample).bytes, fingerprint);
  into.fingerprints[sample] = fingerprint;
  into.stamps[sample] = checksum(bytes_of(whole_stamps), fingerprint);
  into.is_unsettled[sample] = static_cast<char>(latest > now(CLOCK_REALTIME) - kSettlingTime);
  return latest;
}

}  // namespace

std::uint64_t SourceStamps::stamp_of_all(std::span<const std::uint32_t> samples) const {
  std::uint64_t sum = 0;
  for (const std::uint32_t sample : samples) sum = checksum(bytes_of(stamps[sample]), sum);
  return sum;
}

SourceStamps take_stamps(const Catalog& catalog, int threads, bool shows_progress) {
  SourceStamps result;
  result.fingerprints.resize(catalog.size());
  result.stamps.resize(catalog.size());
  result.is_unsettled.resize(catalog.size());
  Progress progress("listed", "sample", catalog.size(), shows_progress);
  constexpr std::size_t kRun = 1024;
  std::vector<Nanos> latest(divide_up(catalog.size(), kRun));
  for_each_index(latest.size(), threads, [&](std::size_t run) {
    const std::size_t end = std::min(catalog.size(), (run + 1) * kRun);
    for (std::size_t sample = run * kRun; sample < end; ++sample)
      latest[run] = std::max(latest[run], stamp_sample(catalog, sample, result));
    progress.add(end - run * kRun);
  });
  for (const Nanos time : latest)
    result.latest_status_change = std::max(result.latest_status_change, time);
  return result;
}

}  // namespace stoker::data
