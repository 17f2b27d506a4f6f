#include "probe/hook_ring.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>

#include "base/file.h"

namespace stoker::probe {
namespace {

constexpr std::int64_t kLargestRingBytes = 16 << 20;
constexpr std::int32_t kLongestNoteBytes = 256 << 10;
constexpr std::size_t kMostPartialNotes = 64;
constexpr std::uint64_t kMostLostAtOnce = 1 << 30;
constexpr Nanos kPatience = 200 * kMillisecond;

}  // namespace

std::unique_ptr<HookRing> HookRing::open(const std::string& path) {
  const Fd file = open_for_reading(path);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || status.st_size > kLargestRingBytes)
    return nullptr;
  const std::size_t count = status.st_size / sizeof(HookSlot);
  void* memory = mmap(nullptr, count * sizeof(HookSlot), PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  return std::unique_ptr<HookRing>(new HookRing(static_cast<const HookSlot*>(memory), count));
}

HookRing::~HookRing() { munmap(const_cast<HookSlot*>(slots_), count_ * sizeof(HookSlot)); }

std::uint64_t HookRing::number_in_slot_of(std::uint64_t number) const {
  return __atomic_load_n(&slots_[(number - 1) % count_].number, __ATOMIC_ACQUIRE);
}

// A thread can take a number and never fill its slot, if a KeyboardInterrupt comes between.
bool HookRing::abandoned(bool final) {
  if (number_in_slot_of(next_ + 1) <= next_) return false;
  if (stuck_since_ == 0) stuck_since_ = now();
  return final || now() - stuck_since_ > kPatience;
}

void HookRing::drain(HookEvents& events, bool final) {
  // Bounded, so that a writer as fast as the reader cannot hold it here.
  for (std::size_t turn = 0; turn < 2 * count_ + 2; ++turn) {
    const std::uint64_t found = number_in_slot_of(next_);
    if (found < next_ && !abandoned(final)) return;
    stuck_since_ = 0;
    if (found > next_) {
      const std::uint64_t oldest_possible = std::max(next_ + 1, found - count_ + 1);
      events.lost += static_cast<std::int64_t>(std::min(oldest_possible - next_, kMostLostAtOnce));
      next_ = oldest_possible;
      partial_notes_.clear();
      continue;
    }
    const HookSlot slot = slots_[(next_ - 1) % count_];
    std::atomic_thread_fence(std::memory_order_acquire);
    const bool whole = found == next_ && number_in_slot_of(next_) == next_ &&
                       slot.number_low == static_cast<std::uint32_t>(next_);
    if (whole) {
      take(slot, events);
    } else {
      ++events.lost;
    }
    ++next_;
  }
}

void HookRing::take(const HookSlot& slot, HookEvents& events) {
  if (slot.kind >= 1 && slot.kind <= static_cast<int>(model::kLastSpanKind)) {
    const auto [start, end, cpu, inner, count] = slot.payload;
    events.spans.push_back({static_cast<model::SpanKind>(slot.kind), slot.flags, slot.thread,
                            slot.subject, start, end, cpu, inner, count});
    return;
  }
  if (slot.kind != kNotePart || slot.subject <= 0 || slot.subject > kLongestNoteBytes) {
    ++events.lost;
    return;
  }
  if (partial_notes_.size() > kMostPartialNotes) partial_notes_.clear();
  std::string& bytes = partial_notes_[slot.thread];
  bytes.append(reinterpret_cast<const char*>(slot.payload.data()), sizeof slot.payload);
  if (bytes.size() < static_cast<std::size_t>(slot.subject)) return;
  bytes.resize(slot.subject);
  events.notes.push_back(model::Note::decode(now(), bytes));
  partial_notes_.erase(slot.thread);
}

}  // namespace stoker::probe
