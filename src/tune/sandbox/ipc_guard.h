#pragma once

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <set>
#include <string>

#include "tune/sandbox/call.h"
#include "tune/sandbox/refusals.h"

namespace stoker::tune {

// Keeps a trial to the System V objects and POSIX message queues that it made, where it can have
// no IPC namespace.
class IpcGuard {
 public:
  explicit IpcGuard(RefusalLog& refusals) : refusals_(refusals) {}

  Rules rules();
  void remove_all() const;

 private:
  // Shared memory, semaphores or message queues.
  struct Kind {
    const char* name;
    int (*get)(int key, std::size_t size, int flags);
    std::set<int> own;
  };

  Answer judge_get(Kind& kind, int key, std::size_t size, int flags);
  Answer judge_use(const Kind& kind, int id);
  Answer judge_queue(const std::string& name, bool makes);

  RefusalLog& refusals_;
  Kind memory_{"shared memory", shmget};
  Kind semaphores_{"semaphore",
                   [](int key, std::size_t size, int flags) { return semget(key, size, flags); }};
  Kind messages_{"message queue",
                 [](int key, std::size_t, int flags) { return msgget(key, flags); }};
  std::set<std::string> own_queues_;
};

}  // namespace stoker::tune
