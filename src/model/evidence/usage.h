#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"

namespace stoker::model {

// A reading of the kernel. One that could not be taken is absent, not zero.
using Reading = std::optional<std::int64_t>;

// Times and byte counts are running totals, except for memory.
struct ProcessUsage {
  Nanos time = 0;
  Reading cpu_ns;
  Reading cpu_wait_ns;  // Of the main thread, in the run queue.
  Reading resident_bytes;
  Reading read_bytes;  // From storage, not from the page cache.
  Reading written_bytes;
  Reading major_faults;
  Reading threads;
  Reading allowed_cpus;
  Reading requested_bytes;  // By read calls, wherever from.
  Reading busy_threads;     // Those that ran for a good part of the time since the last reading.
  Reading private_bytes;    // Costly, so read rarely.
  Reading swapped_bytes;
  // Resident memory that no file backs, so that a mapped data set does not count.
  Reading anonymous_bytes;
  Reading shared_bytes;
  Reading reserved_bytes;  // Writable and private, whether or not it has been touched.
  Reading faulted_bytes;   // In minor faults, such as those that copy a page after a fork.

  Reading held_bytes() const {
    return anonymous_bytes ? Reading(*anonymous_bytes + shared_bytes.value_or(0)) : std::nullopt;
  }
};

struct HostUsage {
  Nanos time = 0;
  Reading allowed_cpus;  // Those that any process of the job may use.
  Reading quota_millicores;
  Reading busy_ns;  // On the allowed CPUs, by anyone.
  Reading job_cpu_ns;
  Reading throttled_ns;
  Reading cpu_wait_ns;  // Time in which some task waited for a CPU.
  Reading io_wait_ns;
  Reading memory_bytes;
  Reading available_bytes;  // Within the limit, if there is one.
  Reading read_bytes;
  Reading written_bytes;
  Reading possible_cpus;  // Those that the job could use if its affinity let it.
  Reading machine_busy_ns;
  Reading memory_limit_bytes;
  Reading oom_kills;  // In the job's cgroup, or else on the machine.
  Reading swapped_in_bytes;
  Reading shm_bytes;
  Reading shm_free_bytes;
  Reading stolen_ns;    // Wanted on the allowed CPUs, and withheld by a hypervisor.
  Reading whole_cores;  // Those that the allowed CPUs belong to.
};

}  // namespace stoker::model
