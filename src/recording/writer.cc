#include "recording/writer.h"

#include <fmt/core.h>

#include "base/text.h"
#include "recording/chunks.h"

namespace stoker::recording {
namespace {

constexpr Nanos kPaceEvery = 60 * kSecond;

// A rollback journal works on NFS, where a write-ahead log does not. Without syncing, the file
// survives any process's death, though not the machine's, and sampling never waits for the disk.
Database create(const std::string& path) {
  Database database = Database::create(path);
  database.execute(fmt::format("PRAGMA synchronous = OFF; PRAGMA cache_size = 64; BEGIN;"
                               "PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT;",
                               kApplicationId, kFormatVersion, kSchema)
                       .c_str());
  return database;
}

}  // namespace

Writer::Writer(const std::string& path, std::int64_t rows_kept)
    : database_(create(path)),
      add_chunk_(database_.prepare("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)")),
      set_fact_(database_.prepare("REPLACE INTO facts VALUES (?, ?)")),
      set_counter_(database_.prepare("REPLACE INTO counters VALUES (?, ?)")),
      thinner_(rows_kept) {}

bool Writer::flush(model::Run& run, int patience_ms) {
  database_.wait_for_locks(patience_ms);
  if (!database_.try_begin()) return false;
  save_facts(run);
  save_stacks(run.stacks);
  save_sources(run.sources);
  for (model::Process& process : run.processes) move_process(process, run.last_seen);
  drop_ended(run.processes);
  move_rows(-1, ChunkKind::HostUsage, run.last_seen, run.host_usage);
  move_rows(-1, ChunkKind::GpuUsage, run.last_seen, run.gpu_usage);
  move_rows(-1, ChunkKind::GpuClients, run.last_seen, run.gpu_clients);
  move_notes(-1, run.notes);
  if (thinner_.thin(database_)) repeat_worker_starts(run);
  database_.execute("COMMIT");
  return true;
}

void Writer::save_facts(const model::Run& run) {
  if (!std::exchange(start_saved_, true)) {
    set_fact_.run("host", run.host);
    set_fact_.run("command", Blob{join(run.command, std::string_view("\0", 1))});
    set_fact_.run("folder", run.folder);
    set_fact_.run("start", run.start);
    set_fact_.run("start_unix", run.start_unix);
    set_fact_.run("attached", run.attached);
    set_fact_.run("masked", true);
    if (run.hang_after) set_fact_.run("hang_after", *run.hang_after);
  }
  set_fact_.run("last_seen", run.last_seen);
  if (run.ending) {
    set_fact_.run("end", run.ending->time);
    if (run.ending->exit_code) set_fact_.run("exit_code", *run.ending->exit_code);
    if (run.ending->signal) set_fact_.run("signal", *run.ending->signal);
    set_fact_.run("interrupted", run.ending->interrupted);
    set_fact_.run("stopped_by_stoker", run.ending->stopped_by_stoker);
  }
  for (const auto& [name, value] : run.counters) set_counter_.run(name, value);
}

void Writer::save_stacks(const model::StackTable& stacks) {
  if (stacks_saved_ == stacks.nodes().size() && frames_saved_ == stacks.frames().size()) return;
  Statement add_frame = database_.prepare("INSERT INTO frames VALUES (?, ?, ?, ?)");
  for (; frames_saved_ < stacks.frames().size(); ++frames_saved_) {
    const model::Frame& frame = stacks.frames()[frames_saved_];
    add_frame.run(frames_saved_, frame.file, frame.line, frame.function);
  }
  Statement add_stack = database_.prepare("INSERT INTO stacks VALUES (?, ?, ?)");
  for (; stacks_saved_ < stacks.nodes().size(); ++stacks_saved_) {
    const auto [caller, frame] = stacks.nodes()[stacks_saved_];
    add_stack.run(stacks_saved_, caller, frame);
  }
}

void Writer::save_sources(const model::Sources& sources) {
  for (const auto& [file, source] : sources) {
    const auto [saved, added] = lines_saved_.try_emplace(file);
    if (added) {
      database_.prepare("INSERT INTO sources VALUES (?, ?)").run(file, join(source.code, "\n"));
    }
    if (saved->second.size() == source.text.size()) continue;
    Statement add_line = database_.prepare("INSERT INTO source_lines VALUES (?, ?, ?)");
    for (const auto& [line, text] : source.text) {
      if (saved->second.insert(line).second) add_line.run(file, line, text);
    }
  }
}

void Writer::move_notes(std::int64_t process, std::vector<model::Note>& notes) {
  for (const model::Note& note : std::exchange(notes, {}))
    database_.prepare("INSERT INTO notes VALUES (?, ?, ?)")
        .run(process, note.time, Blob{note.encode()});
}

void Writer::move_process(model::Process& process, Nanos time) {
  if (process.id < 0) process.id = processes_saved_++;
  const std::int64_t id = process.id;
  Living& living =
      living_.try_emplace(id, Living{.pace = {{time, time}}, .pid = process.pid}).first->second;
  const std::size_t hash =
      std::hash<std::string>()(process.name + process.python + process.sampler_problem) | 1;
  if (std::exchange(living.hash, hash) != hash) {
    database_.prepare("REPLACE INTO processes VALUES (?, ?, ?, ?, ?)")
        .run(id, process.pid, process.name, process.python, process.sampler_problem);
  }
  for (const model::Span& span : process.spans) {
    living.pace.add(span);
    if (span.kind == model::SpanKind::WorkerStarted) living.worker_starts[span.count] = span;
  }
  for (const model::ProcessUsage& usage : process.usage) {
    if (!usage.anonymous_bytes) continue;
    living.pace.held_bytes = usage.held_bytes();
    living.first_bytes = living.first_bytes.value_or(*usage.anonymous_bytes);
    living.gained_bytes = std::max<std::int64_t>(*usage.anonymous_bytes - *living.first_bytes, 0);
  }
  living.pace.time.end = time;
  if (living.pace.time.length() >= kPaceEvery && !living.pace.is_empty()) {
    if (!living.worker_starts.empty()) living.pace.workers_bytes = gained_by_workers_of(living);
    process.notes.push_back(std::exchange(living.pace, {{time, time}}).to_note());
  }
  move_notes(id, process.notes);
  move_rows(id, ChunkKind::Spans, time, process.spans);
  move_rows(id, ChunkKind::Samples, time, process.samples);
  move_rows(id, ChunkKind::ProcessUsage, time, process.usage);
}

std::int64_t Writer::gained_by_workers_of(const Living& trainer) const {
  std::int64_t bytes = 0;
  for (const auto& [id, each] : living_)
    bytes += trainer.worker_starts.contains(each.pid) ? each.gained_bytes : 0;
  return bytes;
}

void Writer::drop_ended(std::vector<model::Process>& processes) {
  std::erase_if(processes, [&](const model::Process& process) {
    if (!process.has_ended) return false;
    thinner_.process_ended(process.id);
    living_.erase(process.id);
    for (auto& [id, living] : living_) living.worker_starts.erase(process.pid);
    return true;
  });
}

// A worker can live for longer than its start is kept, and nothing else says whose it is.
void Writer::repeat_worker_starts(model::Run& run) {
  for (model::Process& process : run.processes) {
    for (const auto& [pid, start] : living_.at(process.id).worker_starts)
      process.spans.push_back(start);
  }
}

template <typename Row>
void Writer::move_rows(std::int64_t process, ChunkKind kind, Nanos time, std::vector<Row>& rows) {
  if (rows.empty()) return;
  add_chunk_.run(process, static_cast<int>(kind), time, rows.size(), Blob{pack(rows)});
  thinner_.chunk_added(std::ssize(rows));
  rows.clear();
}

}  // namespace stoker::recording
