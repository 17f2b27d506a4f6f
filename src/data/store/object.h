#pragma once

#include <memory>
#include <string>

#include "data/store/store.h"

namespace stoker::data {

// The bytes of a file, here or far away, as they were when it was opened. If it has changed since,
// reading throws. Errors give the cause alone: see `about`.
class Object {
 public:
  // What is read in order is fetched in large pieces, even where a cache cannot hold them all.
  enum class Access { Sample, InOrder };

  virtual ~Object() = default;
  virtual void read(std::uint64_t offset, std::size_t size, char* into,
                    Access access = Access::Sample) const = 0;
  // Starts on a read that will come soon.
  virtual void expect(std::uint64_t offset, std::size_t size,
                      Access access = Access::Sample) const = 0;

  std::string path;
  std::string name;  // For messages: a URL may hold a secret.
  std::uint64_t size = 0;
  std::string version;
  std::uint64_t identity = 0;  // Of its path and version, to key what is made from it.
};

std::shared_ptr<const Object> open_object(const std::string& path,
                                          const std::shared_ptr<Store>& store);
std::shared_ptr<const Object> open_remote_object(const std::string& url,
                                                 const std::shared_ptr<Store>& store);
// The check that a read makes, for a local file that is read through a mapping instead.
void require_same_file(const Object& file);

// What a gzip file inflates to. Its size is unknown. Reading on is cheap, and going back past what
// memory holds means starting again.
class Inflated : public Object {
 public:
  // Its checksum comes last. Gives its size.
  virtual std::uint64_t read_to_end(std::uint64_t offset) const = 0;
};
std::shared_ptr<const Inflated> inflate_object(std::shared_ptr<const Object> gzip,
                                               const std::shared_ptr<Store>& store);

}  // namespace stoker::data
