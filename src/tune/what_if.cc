#include "tune/what_if.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <memory>
#include <random>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/statistics.h"
#include "settings/settings.h"

namespace stoker::tune {
namespace {

constexpr double kMostCores = 65536;
constexpr std::size_t kPage = 4096;
constexpr std::size_t kChunk = 4 << 20;
constexpr std::size_t kMostFilesProbed = 200;
constexpr std::size_t kMostEntriesSeen = 5000;
constexpr int kChunksWritten = 8;
constexpr Nanos kProbeTime = kSecond;

std::vector<std::string> some_files_in(const std::string& top) {
  std::vector<std::string> files;
  std::deque<std::string> pending = {top};
  for (std::size_t seen = 0;
       !pending.empty() && files.size() < kMostFilesProbed && seen < kMostEntriesSeen; ++seen) {
    const std::string path = std::move(pending.front());
    pending.pop_front();
    struct stat status {};
    if ((seen == 0 ? stat : lstat)(path.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode) && status.st_size > 0 && access(path.c_str(), R_OK) == 0)
      files.push_back(path);
    if (!S_ISDIR(status.st_mode)) continue;
    for (const std::string& name : list_folder(path))
      pending.push_back(fmt::format("{}/{}", path, name));
  }
  return files;
}

Fd open_uncached(const std::string& path) {
  Fd file(open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
  if (file) return file;
  file = open_for_reading(path);
  posix_fadvise(file.get(), 0, kChunk, POSIX_FADV_DONTNEED);
  return file;
}

Fd write_nameless_file(const std::string& folder) {
  Fd file(open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600));
  std::string noise(kChunk, 0);
  std::minstd_rand random;
  for (char& byte : noise) byte = static_cast<char>(random());
  for (int chunk = 0; chunk < kChunksWritten; ++chunk) {
    if (!file || !write_all(file.get(), noise))
      throw system_error(folder + " has no files to read, and none can be made there");
  }
  fsync(file.get());
  return file;
}

}  // namespace

forecast::StorageSpeed measure_storage(const std::string& folder) {
  if (!exists(folder)) throw system_error(folder);
  std::vector<std::string> files = some_files_in(folder);
  Fd nameless;
  if (files.empty()) {
    nameless = write_nameless_file(folder);
    files.assign(kChunksWritten, fmt::format("/proc/self/fd/{}", nameless.get()));
  }
  const std::unique_ptr<void, void (*)(void*)> buffer(std::aligned_alloc(kPage, kChunk), std::free);
  std::vector<double> first_page_ms;
  double bytes = 0;
  double streaming_ms = 0;
  const Nanos deadline = now() + kProbeTime;
  for (std::size_t i = 0; i < files.size() && now() < deadline; ++i) {
    const off_t offset = nameless ? i * kChunk : 0;
    const Nanos start = now();
    const Fd file = open_uncached(files[i]);
    if (pread(file.get(), buffer.get(), kPage, offset) <= 0) continue;
    const Nanos opened = now();
    first_page_ms.push_back(to_ms(opened - start));
    const ssize_t size = pread(file.get(), buffer.get(), kChunk - kPage, offset + kPage);
    if (size <= 0) continue;
    bytes += size;
    streaming_ms += to_ms(now() - opened);
  }
  if (first_page_ms.empty()) throw Error(folder + ": none of its files could be read");
  double all_ms = 0;
  for (const double ms : first_page_ms) all_ms += ms;
  return {all_ms / first_page_ms.size(), ratio(bytes, streaming_ms)};
}

forecast::WhatIf parse_what_if(const std::vector<std::string>& questions) {
  forecast::WhatIf what_if;
  for (const std::string& question : questions) {
    for (const auto& [key, value] : settings::parse_assignments(question)) {
      what_if.asked[key] = value;
      if (key == "cores") {
        char* end = nullptr;
        what_if.cores = std::strtod(value.c_str(), &end);
        if (*end != '\0' || !(what_if.cores >= 0.1 && what_if.cores <= kMostCores))
          throw Error(
              fmt::format("cores must be a number from 0.1 to {}, not '{}'", kMostCores, value));
      } else if (key == "storage") {
        what_if.storage = measure_storage(value);
      } else {
        what_if.asked[key] = what_if.settings[key] = settings::parse_value(key, value);
      }
    }
  }
  return what_if;
}

}  // namespace stoker::tune
