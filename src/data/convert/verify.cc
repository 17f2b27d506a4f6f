#include "data/convert/verify.h"

#include <fcntl.h>

#include <numeric>

#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"
#include "data/pack/shard.h"
#include "data/pack/shard_writer.h"

namespace stoker::data {
namespace {

void verify_shard(const std::string& path, const ShardFooter& footer,
                  const std::vector<FieldSummary>& fields, Progress& progress) {
  constexpr std::uint64_t kReadSize = 4 << 20;
  const Shard shard(path, footer, fields);
  const InputFile file = about(path, [&] { return InputFile(path); });
  posix_fadvise(file.fd(), 0, 0, POSIX_FADV_SEQUENTIAL);
  about(path, [&] { read_notes(file, footer); });

  std::vector<int> numbers(fields.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Entry> entries(fields.size());
  std::string records;
  Arena scratch;
  for (std::size_t row = 0; row < footer.samples;) {
    const std::uint64_t start = shard.record_offset(row);
    std::size_t end = row + 1;
    while (end < footer.samples && shard.record_offset(end) - start < kReadSize) ++end;
    records.resize(shard.records_end(row, end - row) - start);
    about(path, [&] { file.read(start, records.size(), records.data()); });
    progress.add(end - row);
    for (; row < end; ++row) {
      shard.find(row, numbers, entries.data());
      for (const int field : numbers) {
        const Entry& entry = entries[field];
        const std::string_view stored(&records[entry.offset - start], entry.stored_size);
        shard.verify(row, field, entry, stored.data());
        scratch.reset();
        shard.unpack(entry, stored.data(), scratch);
      }
    }
  }
}

}  // namespace

std::vector<std::string> verify_pack(const std::string& path, const Description& description,
                                     bool shows_progress) {
  Progress progress("verified", "sample", description.samples * description.copies, shows_progress);
  std::vector<std::string> faults(description.shards.size());
  for_each_index(faults.size(), std::min(usable_cores(), 8), [&](std::size_t index) {
    const auto& [file, footer] = description.shards[index];
    try {
      verify_shard(path + "/" + file, footer, description.fields, progress);
    } catch (const Error& error) {
      faults[index] = error.what();
    }
  });
  std::erase(faults, "");
  return faults;
}

}  // namespace stoker::data
