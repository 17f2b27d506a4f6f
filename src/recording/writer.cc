#include "recording/writer.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "recording/chunks.h"
#include "recording/format.h"

namespace stoker::recording {
namespace {

// A rollback journal works on NFS, where a write-ahead log does not. Without syncing, the file
// survives any process's death, though not the machine's, and sampling never waits for the disk.
Database create(const std::string& path) {
  write_new_file(path, "");
  Database database(path);
  database.execute(fmt::format("PRAGMA synchronous = OFF; PRAGMA cache_size = 64; BEGIN;"
                               "PRAGMA application_id = {}; PRAGMA user_version = {}; {} COMMIT;",
                               kApplicationId, kFormatVersion, kSchema)
                       .c_str());
  return database;
}

template <typename Row>
void move_rows(Statement& add_chunk, std::int64_t process, ChunkKind kind, Nanos time,
               std::vector<Row>& rows) {
  if (rows.empty()) return;
  add_chunk.run(process, static_cast<int>(kind), time, rows.size(), Blob{pack(rows)});
  rows = std::vector<Row>();  // Frees the memory too: most processes are short-lived workers.
}

}  // namespace

Writer::Writer(const std::string& path)
    : database_(create(path)),
      add_chunk_(database_.prepare("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)")),
      set_fact_(database_.prepare("REPLACE INTO facts VALUES (?, ?)")),
      set_counter_(database_.prepare("REPLACE INTO counters VALUES (?, ?)")) {}

bool Writer::flush(model::Run& run, int patience_ms) {
  database_.wait_for_locks(patience_ms);
  if (!database_.try_begin()) return false;
  save_facts(run);
  save_stacks(run.stacks);
  save_sources(run.sources);
  process_hashes_.resize(run.processes.size());
  for (std::size_t id = 0; id < run.processes.size(); ++id) {
    move_process(id, run.processes[id], run.last_seen);
  }
  move_rows(add_chunk_, -1, ChunkKind::HostUsage, run.last_seen, run.host_usage);
  move_rows(add_chunk_, -1, ChunkKind::GpuUsage, run.last_seen, run.gpu_usage);
  move_rows(add_chunk_, -1, ChunkKind::GpuClients, run.last_seen, run.gpu_clients);
  move_notes(-1, run.notes);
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

void Writer::move_process(std::int64_t id, model::Process& process, Nanos time) {
  const std::size_t hash =
      std::hash<std::string>()(process.name + process.python + process.sampler_problem) | 1;
  if (std::exchange(process_hashes_[id], hash) != hash) {
    database_.prepare("REPLACE INTO processes VALUES (?, ?, ?, ?, ?)")
        .run(id, process.pid, process.name, process.python, process.sampler_problem);
  }
  move_notes(id, process.notes);
  move_rows(add_chunk_, id, ChunkKind::Spans, time, process.spans);
  move_rows(add_chunk_, id, ChunkKind::Samples, time, process.samples);
  move_rows(add_chunk_, id, ChunkKind::ProcessUsage, time, process.usage);
}

}  // namespace stoker::recording
