#include "data/store/object.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/files.h"

namespace stoker::data {
namespace {

std::string version_of(const struct stat& status) {
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

void require_version(const Object& file, const struct stat& status) {
  if (version_of(status) != file.version)
    fail("has changed since it was opened; make the Loader again");
}

// Opened for each read, since there may be more shards than descriptors.
class LocalObject final : public Object {
 public:
  explicit LocalObject(const std::string& given) {
    const InputFile file(given);
    struct stat status {};
    fstat(file.fd(), &status);
    path = resolved_path(given);
    name = given;
    size = file.size();
    version = version_of(status);
    identity = checksum(path + version + std::string(bytes_of(status.st_ctim)));
  }

  void read(std::uint64_t offset, std::size_t count, char* into, Access /*access*/) const override {
    const InputFile file(path);
    if (count > file.size() || offset > file.size() - count) fail("is cut short");
    file.read(offset, count, into);
    struct stat status {};
    fstat(file.fd(), &status);
    require_version(*this, status);
  }

  void expect(std::uint64_t offset, std::size_t count, Access /*access*/) const override {
    if (const Fd file = open_for_reading(path))
      posix_fadvise(file.get(), static_cast<off_t>(offset), static_cast<off_t>(count),
                    POSIX_FADV_WILLNEED);
  }
};

}  // namespace

std::shared_ptr<const Object> open_object(const std::string& path,
                                          const std::shared_ptr<Store>& store) {
  return is_url(path) ? open_remote_object(path, store) : std::make_shared<LocalObject>(path);
}

void require_same_file(const Object& file) {
  struct stat status {};
  stat(file.path.c_str(), &status);
  require_version(file, status);
}

}  // namespace stoker::data
