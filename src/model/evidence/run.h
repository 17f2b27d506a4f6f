#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence/events.h"
#include "model/evidence/gpu.h"
#include "model/evidence/source.h"
#include "model/evidence/stacks.h"
#include "model/evidence/usage.h"

namespace stoker::model {

struct Process {
  int pid = 0;
  std::string name;
  std::string python;           // Its version, or empty if it is not Python.
  std::string sampler_problem;  // Why its stacks could not be read.
  std::vector<Span> spans;      // By start; an enclosing span comes first.
  std::vector<Sample> samples;  // By time.
  std::vector<Note> notes;
  std::vector<ProcessUsage> usage;
  std::int64_t id = -1;    // In the recording, once it is there.
  bool has_ended = false;  // For the writer: nothing more will be added to it.

  std::vector<const Note*> notes_on(std::string_view topic) const;
  const Note* last_note_on(std::string_view topic) const;
  void sort_events();
};

struct Ending {
  Nanos time = 0;
  std::optional<int> exit_code;
  std::optional<int> signal;
  bool interrupted = false;  // The user or a scheduler asked it to end.
  bool stopped_by_stoker = false;
};

// All that one recorder saw.
struct Run {
  std::string host;
  std::vector<std::string> command;
  std::string folder;  // The job's working directory.
  Nanos start = 0;
  Nanos start_unix = 0;
  Nanos last_seen = 0;
  std::optional<Ending> ending;  // Absent while it runs, or if the recording was cut short.
  bool beginning_skipped = false;
  bool attached = false;  // It began before the recording did, and has no hook.
  std::optional<Nanos> hang_after;

  std::vector<Process> processes;
  std::vector<HostUsage> host_usage;
  std::vector<GpuUsage> gpu_usage;
  std::vector<GpuClient> gpu_clients;
  std::vector<Note> notes;  // The recorder's own, on the machine.
  StackTable stacks;
  Sources sources;
  std::map<std::string, std::int64_t> counters;  // Of the recorder's own work and losses.

  // The latest with this pid.
  const Process* process(int pid) const;
  std::vector<const Note*> notes_on(std::string_view topic) const;
  std::int64_t counter(const std::string& name) const;
};

}  // namespace stoker::model
