#pragma once

#include <cstdint>
#include <ctime>

namespace stoker {

// A duration, or a moment on CLOCK_MONOTONIC, which the hook uses too.
using Nanos = std::int64_t;

constexpr Nanos kMicrosecond = 1'000;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;

constexpr double to_ms(double nanos) { return nanos / kMillisecond; }
constexpr double to_seconds(double nanos) { return nanos / kSecond; }
constexpr Nanos from_seconds(double seconds) { return static_cast<Nanos>(seconds * kSecond); }
constexpr timespec to_timespec(Nanos nanos) { return {nanos / kSecond, nanos % kSecond}; }

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Says when it is time again for something that recurs.
class Every {
 public:
  explicit Every(Nanos interval) : interval_(interval) {}

  void set_interval(Nanos interval) { interval_ = interval; }
  bool is_due() {
    const Nanos time = now();
    if (last_ != 0 && time < last_ + interval_) return false;
    last_ = time;
    return true;
  }

 private:
  Nanos interval_;
  Nanos last_ = 0;
};

inline void sleep_for(Nanos duration) {
  const timespec time = to_timespec(duration);
  nanosleep(&time, nullptr);
}

}  // namespace stoker
