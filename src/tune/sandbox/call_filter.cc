#include "tune/sandbox/call_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "base/error.h"

namespace stoker::tune {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
#error "Add this processor's AUDIT_ARCH value"
#endif

constexpr std::uint32_t kFirstX32Call = 0x40000000;
constexpr unsigned kWaitKillable = 1 << 5;  // SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, Linux 5.19.

using Program = std::vector<sock_filter>;

sock_filter load(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}

sock_filter finish(std::uint32_t action) { return BPF_STMT(BPF_RET | BPF_K, action); }

sock_filter skip(std::uint16_t test, std::uint32_t value, std::uint8_t if_so, std::uint8_t if_not) {
  return {static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), if_so, if_not, value};
}

// Goes on to the next rule unless the call is to wait.
Program steps_for(const Condition& condition) {
  const sock_filter wait = finish(SECCOMP_RET_USER_NOTIF);
  if (condition.argument < 0) return {wait};
  const sock_filter argument =
      load(offsetof(seccomp_data, args) + sizeof(std::uint64_t) * condition.argument);
  const sock_filter number = load(offsetof(seccomp_data, nr));
  if (condition.equal_to != 0)
    return {argument, skip(BPF_JEQ, condition.equal_to, 0, 1), wait, number};
  const std::uint32_t bits = condition.unless_all_of;
  if (bits == 0) return {argument, skip(BPF_JSET, condition.any_of, 0, 1), wait, number};
  return {argument,
          skip(BPF_JSET, condition.any_of, 0, 3),
          BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
          skip(BPF_JEQ, bits, 1, 0),
          wait,
          number};
}

Program compile(const Rules& rules) {
  // The calls of another architecture have other numbers, and would pass unseen.
  const sock_filter unknown = finish(SECCOMP_RET_ERRNO | ENOSYS);
  Program program = {
      load(offsetof(seccomp_data, arch)), skip(BPF_JEQ, kArchitecture, 1, 0), unknown,
      load(offsetof(seccomp_data, nr)),   skip(BPF_JGE, kFirstX32Call, 0, 1), unknown};
  for (const Rule& rule : rules) {
    const Program steps = steps_for(rule.only_if);
    program.push_back(skip(BPF_JEQ, rule.number, 0, steps.size()));
    program.insert(program.end(), steps.begin(), steps.end());
  }
  program.push_back(finish(SECCOMP_RET_ALLOW));
  return program;
}

}  // namespace

Fd install_call_filter(const Rules& rules) {
  Program program = compile(rules);
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // Without SPEC_ALLOW, kernels before 5.16 slow a filtered process down to guard against Spectre.
  constexpr unsigned kFlags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  for (const unsigned flags : {kFlags | kWaitKillable, kFlags}) {
    if (Fd listener(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)); listener)
      return listener;
  }
  throw system_error("no seccomp notifications");
}

}  // namespace stoker::tune
