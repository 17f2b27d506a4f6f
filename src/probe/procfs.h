#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/evidence/usage.h"

// Readers of /proc. Each takes the root folder, so that tests can supply their own.
namespace stoker::probe {

struct Stat {
  std::string name;
  char state = '?';
  int parent = 0;
  Nanos cpu_ns = 0;
  Nanos reaped_children_cpu_ns = 0;
  std::int64_t major_faults = 0;
  std::int64_t threads = 0;
  std::int64_t start_ticks = 0;  // Tells a process from a later one with its pid.
  std::int64_t resident_bytes = 0;
  int wait_status = 0;  // Once it has ended.
  std::int64_t faulted_bytes = 0;

  // The first thread can end before the others.
  bool has_ended() const { return (state == 'Z' || state == 'X') && threads <= 1; }
};

struct Schedstat {
  Nanos run_ns = 0;
  Nanos wait_ns = 0;
  std::int64_t slices = 0;

  bool operator==(const Schedstat&) const = default;
};

Nanos ticks_to_nanos(std::int64_t ticks);
std::string process_folder(const std::string& root, int pid);

std::optional<Stat> parse_stat(std::string_view text);
std::optional<Schedstat> parse_schedstat(std::string_view text);
std::optional<Schedstat> read_schedstat(const std::string& root, int pid, int thread);

// The number after `key` in a file of "key value" or "key: value" lines.
model::Reading keyed_value(std::string_view text, std::string_view key);

std::optional<Stat> read_stat(const std::string& root, int pid);
model::ProcessUsage read_process_usage(const std::string& root, int pid, const Stat& stat);

// Walks the process's page tables, which takes milliseconds or more.
void read_memory_detail(const std::string& root, int pid, model::ProcessUsage& usage);
void read_memory_kinds(const std::string& root, int pid, model::ProcessUsage& usage);

// How long each thread has run or waited to run.
std::map<int, Nanos> read_thread_demand(const std::string& root, int pid);

// The newest process or thread on the machine. Nothing in sandboxes that do not say.
std::optional<int> newest_pid(const std::string& root);

// Parents come before their children.
std::vector<int> descendants_of(const std::string& root, int pid);

}  // namespace stoker::probe
