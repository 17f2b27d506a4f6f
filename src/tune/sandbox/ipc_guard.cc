#include "tune/sandbox/ipc_guard.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace stoker::tune {

Answer IpcGuard::judge_get(Kind& kind, int key, std::size_t size, int flags) {
  if (const int existing = key == IPC_PRIVATE ? -1 : kind.get(key, 0, 0); existing >= 0)
    return judge_use(kind, existing);
  // Made from here, which is the only way to learn its number.
  const int id = kind.get(key, size, flags | IPC_EXCL);
  if (id < 0) return Answer::fail(errno);
  kind.own.insert(id);
  return Answer::give(id);
}

Answer IpcGuard::judge_use(const Kind& kind, int id) {
  if (kind.own.contains(id)) return Answer::proceed();
  refusals_.note(fmt::format("System V {} number {}", kind.name, id));
  return Answer::fail(EPERM);
}

Answer IpcGuard::judge_queue(const std::string& name, bool makes) {
  if (own_queues_.contains(name)) return Answer::proceed();
  const Fd existing(syscall(__NR_mq_open, name.c_str(), O_RDONLY | O_CLOEXEC, 0, nullptr));
  if (existing || errno != ENOENT) {
    refusals_.note("message queue /" + name);
    return Answer::fail(EPERM);
  }
  if (makes) own_queues_.insert(name);
  return Answer::proceed();
}

Rules IpcGuard::rules() {
  Rules rules = {{__NR_shmget,
                  [this](const Call& call) {
                    return judge_get(memory_, call.integer(0), call.argument(1), call.integer(2));
                  }},
                 {__NR_semget,
                  [this](const Call& call) {
                    return judge_get(semaphores_, call.integer(0), call.integer(1),
                                     call.integer(2));
                  }},
                 {__NR_msgget,
                  [this](const Call& call) {
                    return judge_get(messages_, call.integer(0), 0, call.integer(1));
                  }},
                 {__NR_mq_open, [this](const Call& call) {
                    return judge_queue(call.text(0), (call.integer(1) & O_CREAT) != 0);
                  }}};
  rules.push_back(
      {__NR_mq_unlink, [this](const Call& call) { return judge_queue(call.text(0), false); }});
  const auto add_uses = [&](const Kind& kind, std::initializer_list<long> numbers) {
    for (const long number : numbers)
      rules.push_back(
          {number, [this, &kind](const Call& call) { return judge_use(kind, call.integer(0)); }});
  };
  add_uses(memory_, {__NR_shmat, __NR_shmctl});
  add_uses(semaphores_, {__NR_semop, __NR_semtimedop, __NR_semctl});
  add_uses(messages_, {__NR_msgsnd, __NR_msgrcv, __NR_msgctl});
  return rules;
}

void IpcGuard::remove_all() const {
  for (const int id : memory_.own) shmctl(id, IPC_RMID, nullptr);
  for (const int id : semaphores_.own) semctl(id, 0, IPC_RMID);
  for (const int id : messages_.own) msgctl(id, IPC_RMID, nullptr);
  for (const std::string& name : own_queues_) syscall(__NR_mq_unlink, name.c_str());
}

}  // namespace stoker::tune
