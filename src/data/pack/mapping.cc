#include "data/pack/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "data/common/fail.h"

namespace stoker::data {

// The signal handler walks these, so they are never freed, only used again.
struct GuardedRange {
  std::atomic<bool> taken = true;
  std::atomic<char*> start = nullptr;
  std::atomic<std::size_t> size = 0;
  GuardedRange* next = nullptr;
};

namespace {

std::atomic<GuardedRange*> guarded_ranges = nullptr;
std::atomic<struct sigaction*> displaced_handler = nullptr;
std::atomic<bool> fault_was_passed_on = false;

GuardedRange* take_range() {
  for (GuardedRange* range = guarded_ranges; range != nullptr; range = range->next) {
    if (!range->taken && !range->taken.exchange(true)) return range;
  }
  auto* range = new GuardedRange{.next = guarded_ranges};
  while (!guarded_ranges.compare_exchange_weak(range->next, range)) continue;
  return range;
}

bool replace_with_zeros(const char* address) {
  for (const GuardedRange* range = guarded_ranges; range != nullptr; range = range->next) {
    char* start = range->start;
    const std::size_t size = range->size;
    if (start == nullptr || start != range->start || address < start || address >= start + size)
      continue;
    return mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1,
                0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int number, siginfo_t* fault, void* /*context*/) {
  const int saved_errno = errno;
  const bool was_sent = fault->si_code <= 0;
  if (was_sent || !replace_with_zeros(static_cast<const char*>(fault->si_addr))) {
    // That handler may in turn pass it back to the one that it displaced, which can be this one.
    if (fault_was_passed_on.exchange(true) || displaced_handler == nullptr) {
      std::signal(number, SIG_DFL);
    } else {
      sigaction(number, displaced_handler, nullptr);
    }
    if (was_sent) raise(number);  // A true fault comes again by itself.
  }
  errno = saved_errno;
}

}  // namespace

Mapping::Mapping(const InputFile& file)
    : data_(static_cast<char*>(mmap(nullptr, file.size(), PROT_READ, MAP_SHARED, file.fd(), 0))),
      size_(file.size()) {
  if (data_ == MAP_FAILED)
    fail("cannot be mapped into memory ({}); shuffle=\"blocks\" reads without mapping",
         std::strerror(errno));
  range_ = take_range();
  range_->size = size_;
  range_->start = data_;
}

Mapping::~Mapping() {
  range_->start = nullptr;
  range_->taken = false;
  munmap(data_, size_);
}

void Mapping::guard() {
  struct sigaction current {};
  sigaction(SIGBUS, nullptr, &current);
  if (current.sa_sigaction == on_bus_error) return;
  displaced_handler = new struct sigaction(current);
  fault_was_passed_on = false;
  struct sigaction ours {};
  ours.sa_sigaction = on_bus_error;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGBUS, &ours, nullptr);
}

void Mapping::read_ahead(const char* start, std::size_t size) {
  // The kernel cuts a longer request down to the device's read-ahead window.
  constexpr std::size_t kPiece = 512 << 10;
  static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(start) + size;
  for (std::uintptr_t at = (end - size) / page * page; at < end; at += kPiece)
    madvise(reinterpret_cast<void*>(at), std::min(kPiece, end - at), MADV_WILLNEED);
}

}  // namespace stoker::data
