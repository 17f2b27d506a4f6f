#include "data/transforms/slot_writer.h"

#include <cstdint>
#include <cstring>

#include "data/kernels/kernels.h"

namespace stoker::data {

SlotWriter::SlotWriter(char* out, bool passes_cache)
    : passes_cache_(passes_cache),
      foreign_(passes_cache ? reinterpret_cast<std::uintptr_t>(out) % kLine : 0),
      held_(foreign_),
      out_(out - foreign_) {}

SlotWriter::~SlotWriter() {
  if (!passes_cache_) return;
  if (held_ >= kLine) send_whole_lines();
  std::memcpy(out_ + foreign_, &gathered_[foreign_], held_ - foreign_);
  finish_streaming();
}

void SlotWriter::copy(const char* in, std::size_t size) {
  constexpr std::size_t kWorthSendingDirectly = 256;
  const auto gather = [&](std::size_t count) {
    write(count, 1, [&](char* out, std::size_t first, std::size_t piece) {
      if (passes_cache_) prefetch_beyond(in + first, piece);
      std::memcpy(out, in + first, piece);
    });
    in += count;
    size -= count;
  };
  if (passes_cache_ && size >= kWorthSendingDirectly) {
    gather(kLine - held_ % kLine);
    send_whole_lines();
    const std::size_t whole = size / kLine * kLine;
    stream_lines(in, whole, out_);
    in += whole;
    out_ += whole;
    size -= whole;
  }
  gather(size);
}

void SlotWriter::send_whole_lines() {
  const std::size_t start = foreign_ > 0 ? kLine : 0;
  const std::size_t end = held_ / kLine * kLine;
  if (foreign_ > 0) std::memcpy(out_ + foreign_, &gathered_[foreign_], kLine - foreign_);
  stream_lines(&gathered_[start], end - start, out_ + start);
  std::memmove(gathered_.data(), &gathered_[end], kLine);
  foreign_ = 0;
  held_ -= end;
  out_ += end;
}

}  // namespace stoker::data
