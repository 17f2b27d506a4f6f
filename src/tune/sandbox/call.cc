#include "tune/sandbox/call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <array>
#include <climits>
#include <cstring>

#include "base/error.h"

namespace stoker::tune {

std::string Call::in_proc(const std::string& name) const {
  return fmt::format("/proc/{}/{}", thread(), name);
}

std::string Call::descriptor_path(int index) const {
  return in_proc(fmt::format("fd/{}", integer(index)));
}

void Call::copy(std::uint64_t address, void* into, std::size_t size) const {
  const iovec here{into, size};
  const iovec there{reinterpret_cast<void*>(address), size};
  if (process_vm_readv(thread(), &here, 1, &there, 1, 0) != static_cast<ssize_t>(size))
    throw system_error("cannot read a system call's arguments");
}

std::string Call::text(int index) const {
  // In aligned pieces, since the page after the text's end may not be mapped.
  std::array<char, 256> piece;
  std::string text;
  for (std::uint64_t address = argument(index); text.size() < PATH_MAX;) {
    const std::size_t size = piece.size() - address % piece.size();
    copy(address, piece.data(), size);
    const std::size_t length = strnlen(piece.data(), size);
    text.append(piece.data(), length);
    if (length < size) break;
    address += size;
  }
  return text;
}

int Call::hand_over(const Fd& file, bool closes_on_exec) const {
  seccomp_notif_addfd gift{.id = request_.id,
                           .srcfd = static_cast<std::uint32_t>(file.get()),
                           .newfd_flags = closes_on_exec ? O_CLOEXEC : 0U};
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

}  // namespace stoker::tune
