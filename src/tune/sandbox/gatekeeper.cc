#include "tune/sandbox/gatekeeper.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <future>

#include "base/error.h"
#include "tune/sandbox/call_filter.h"
#include "tune/sandbox/process_guard.h"

namespace stoker::tune {
namespace {

// From Linux 6.6, caller and gatekeeper can take turns on one CPU, which is several times faster.
constexpr unsigned long kSetListenerFlags = SECCOMP_IOW(4, __u64);
constexpr unsigned long kWakeOnSameCpu = 1;

// A message of one byte, with room for a descriptor.
struct Parcel {
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{.msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = room.data(),
                 .msg_controllen = room.size()};
};

void send_descriptor(const Fd& channel, int descriptor) {
  Parcel parcel;
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  sendmsg(channel.get(), &parcel.message, MSG_NOSIGNAL);
}

Fd receive_descriptor(const Fd& channel) {
  Parcel parcel;
  if (recvmsg(channel.get(), &parcel.message, MSG_CMSG_CLOEXEC) <= 0) return {};
  int descriptor = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message))
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return Fd(descriptor);
}

}  // namespace

Gatekeeper::Gatekeeper(const Confinement& confinement, const std::string& kept)
    : confinement_(confinement),
      refusals_(kept),
      own_files_(kept),
      files_(confinement, own_files_, refusals_),
      sockets_(confinement, own_files_, refusals_),
      ipc_(refusals_),
      rules_(process_rules()) {
  const auto add = [this](const Rules& more) {
    rules_.insert(rules_.end(), more.begin(), more.end());
  };
  add(files_.rules());
  if (confinement.closes_network) add(sockets_.rules());
  if (confinement.closes_network && !confinement.has_own_network) add(ipc_.rules());
  // A ring opens and connects without system calls. Libraries do without, as they must in Docker.
  if (confinement.closes_network || confinement.files == Sandbox::Landlock)
    add({{__NR_io_uring_setup, [](const Call&) { return Answer::fail(ENOSYS); }}});
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("cannot make a socket");
  outer_end_ = Fd(ends[0]);
  inner_end_ = Fd(ends[1]);
}

Gatekeeper::~Gatekeeper() {
  if (!server_.joinable()) return;
  stop_.write.close();
  server_.join();
  if (confinement_.files != Sandbox::Overlay) own_files_.remove_all();
  ipc_.remove_all();
}

void Gatekeeper::submit() {
  outer_end_.close();
  stop_ = {};
  // The filter holds up sendmsg, so a thread from before it must send the means to answer.
  std::future<void> sent;
  std::promise<Fd> listener;
  sent = std::async(std::launch::async, [this, made = listener.get_future()]() mutable {
    send_descriptor(inner_end_, made.get().get());
  });
  listener.set_value(install_call_filter(rules_));
  sent.get();
  inner_end_.close();
}

void Gatekeeper::serve() {
  inner_end_.close();
  server_ = std::thread([this] {
    if (const Fd listener = receive_descriptor(outer_end_)) answer_calls(listener);
  });
}

void Gatekeeper::answer_calls(const Fd& listener) {
  ioctl(listener.get(), kSetListenerFlags, kWakeOnSameCpu);
  std::array<pollfd, 2> waits = {{{listener.get(), POLLIN}, {stop_.read.get(), POLLIN}}};
  while (true) {
    if (poll(waits.data(), waits.size(), -1) < 0) continue;
    if (waits[1].revents != 0 || (waits[0].revents & POLLHUP) != 0) return;
    seccomp_notif request{};
    // The caller may have been killed meanwhile.
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    const Answer answer = judge(request, listener);
    seccomp_notif_resp response{
        .id = request.id,
        .val = answer.value,
        .error = -answer.error,
        .flags = answer.proceeds ? std::uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0};
    // Before Linux 5.5 no call can be let through. With the listener closed, none waits for ever.
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && errno == EINVAL) return;
  }
}

Answer Gatekeeper::judge(const seccomp_notif& request, const Fd& listener) const {
  const auto rule = std::find_if(rules_.begin(), rules_.end(),
                                 [&](const Rule& each) { return each.number == request.data.nr; });
  try {
    return rule->judge(Call(request, listener.get()));
  } catch (const Error&) {
    return Answer::fail(EACCES);  // What cannot be judged is not done.
  }
}

}  // namespace stoker::tune
