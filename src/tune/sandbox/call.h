#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace stoker::tune {

// A system call that a thread of the trial has begun, and that waits for the gatekeeper's answer.
// Reading its memory throws Error if that is not possible.
class Call {
 public:
  Call(const seccomp_notif& request, int listener) : request_(request), listener_(listener) {}

  int thread() const { return static_cast<int>(request_.pid); }
  std::uint64_t argument(int index) const { return request_.data.args[index]; }
  int integer(int index) const { return static_cast<int>(argument(index)); }

  // `name` in the thread's folder of /proc.
  std::string in_proc(const std::string& name) const;
  std::string descriptor_path(int index) const;

  void copy(std::uint64_t address, void* into, std::size_t size) const;
  std::string text(int index) const;
  template <typename Plain>
  Plain read(std::uint64_t address) const {
    Plain value;
    copy(address, &value, sizeof value);
    return value;
  }

  // Gives the thread a copy of `file`. Returns its number there, or -1.
  int hand_over(const Fd& file, bool closes_on_exec) const;

 private:
  const seccomp_notif& request_;
  int listener_;
};

struct Answer {
  static Answer proceed() { return {.proceeds = true}; }
  static Answer fail(int error) { return {.error = error}; }
  // The kernel does not make the call.
  static Answer give(long value) { return {.value = value}; }

  bool proceeds = false;
  int error = 0;
  long value = 0;
};

// Spares the gatekeeper the calls that one argument shows to be harmless.
struct Condition {
  int argument = -1;
  std::uint32_t any_of = ~0U;
  std::uint32_t unless_all_of = 0;
  std::uint32_t equal_to = 0;  // If set, it alone counts.
};

// Rules for one number share the first one's judge.
struct Rule {
  long number;
  std::function<Answer(const Call&)> judge;
  Condition only_if;
};

using Rules = std::vector<Rule>;

}  // namespace stoker::tune
