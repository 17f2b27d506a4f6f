#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/evidence/events.h"

namespace stoker::probe {

// One event, as python/stoker/hook/core/channel.py writes it. Events are numbered from 1 and go
// round the ring; the writer never waits, so it overwrites what has not been read. The number
// stands at both ends, so that a half-written slot can be recognised.
struct HookSlot {
  std::uint32_t number_low;
  std::uint16_t kind;
  std::uint16_t flags;
  std::int32_t thread;                  // For a part of a note: the note's id.
  std::int32_t subject;                 // For a part of a note: the note's length.
  std::array<std::int64_t, 5> payload;  // start, end, cpu, inner and count; or a note's bytes.
  std::uint64_t number;
};
static_assert(sizeof(HookSlot) == 64);

constexpr std::uint16_t kNotePart = 255;

struct HookEvents {
  std::vector<model::Span> spans;
  std::vector<model::Note> notes;
  std::int64_t lost = 0;
};

class HookRing {
 public:
  // Null unless `path` is a ring.
  static std::unique_ptr<HookRing> open(const std::string& path);
  HookRing(const HookRing&) = delete;
  HookRing& operator=(const HookRing&) = delete;
  ~HookRing();

  // Appends what has arrived since the last call. `final` says that the writer has ended.
  void drain(HookEvents& events, bool final = false);

 private:
  HookRing(const HookSlot* slots, std::size_t count) : slots_(slots), count_(count) {}
  std::uint64_t number_in_slot_of(std::uint64_t number) const;
  bool abandoned(bool final);
  void take(const HookSlot& slot, HookEvents& events);

  const HookSlot* slots_;
  std::size_t count_;
  std::uint64_t next_ = 1;
  Nanos stuck_since_ = 0;
  std::map<std::int32_t, std::string> partial_notes_;
};

}  // namespace stoker::probe
