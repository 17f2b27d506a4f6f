#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace stoker::ingest {

// Expands a gzip or Zstandard stream, piece by piece. Either may hold several members.
class Decompressor {
 public:
  enum class Status { Going, MemberEnded, Damaged };

  // Null unless `head` is the beginning of such a stream.
  static std::unique_ptr<Decompressor> for_stream(std::string_view head);

  virtual ~Decompressor() = default;
  virtual std::string_view name() const = 0;
  // Real traces shrink 10 to 30 times under gzip, and several times more under Zstandard.
  virtual unsigned highest_ratio() const = 0;

  // Moves the start of each past what it used.
  virtual Status expand(std::string_view& input, std::span<char>& output) = 0;
};

}  // namespace stoker::ingest
