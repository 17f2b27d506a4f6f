#include "recording/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "recording/cells.h"
#include "recording/chunks.h"
#include "recording/database.h"
#include "recording/masking.h"

namespace stoker::recording {
namespace {

constexpr int kDeepestStack = 4096;

Error damaged(const Database& database, std::string_view part) {
  return Error(
      fmt::format("{}: the recording is damaged: its {} cannot be read", database.path(), part));
}

void check_version(const Database& database) {
  Statement version = database.prepare("PRAGMA user_version");
  if (!version.next_row() || version.integer(0) < 1) throw damaged(database, "version");
  if (version.integer(0) > kFormatVersion) {
    throw Error(fmt::format(
        "{}: this recording has format {}, and this Stoker reads up to {}: upgrade Stoker",
        database.path(), version.integer(0), kFormatVersion));
  }
}

void read_facts(const Database& database, model::Run& run) {
  model::Ending ending;
  for (Statement row = database.prepare("SELECT name, value FROM facts"); row.next_row();) {
    const std::string name = row.text(0);
    if (name == "host") run.host = row.text(1);
    if (name == "folder") run.folder = row.text(1);
    if (name == "command") {
      for (const std::string_view word : split(row.bytes(1), '\0')) run.command.emplace_back(word);
    }
    if (name == "start") run.start = row.integer(1);
    if (name == "start_unix") run.start_unix = row.integer(1);
    if (name == "attached") run.attached = row.integer(1) != 0;
    if (name == "hang_after") run.hang_after = row.integer(1);
    if (name == "last_seen") run.last_seen = row.integer(1);
    if (name == "end") ending.time = row.integer(1);
    if (name == "exit_code") ending.exit_code = row.integer(1);
    if (name == "signal") ending.signal = row.integer(1);
    if (name == "interrupted") ending.interrupted = row.integer(1) != 0;
    if (name == "stopped_by_stoker") ending.stopped_by_stoker = row.integer(1) != 0;
  }
  if (ending.time != 0) run.ending = ending;
  for (Statement row = database.prepare("SELECT name, value FROM counters"); row.next_row();) {
    run.counters[row.text(0)] = row.integer(1);
  }
}

void read_stacks(const Database& database, const CellNames& cells, model::StackTable& stacks) {
  for (Statement row = database.prepare("SELECT id, file, line, function FROM frames ORDER BY id");
       row.next_row();) {
    model::Frame frame{cells.name_of(mask_urls(row.text(1))), static_cast<int>(row.integer(2)),
                       row.text(3)};
    // Frames whose URLs were masked alike must keep their own numbers.
    if (frame.file != row.text(1) && stacks.intern(frame) != row.integer(0))
      frame.file += fmt::format(" ({})", row.integer(0));
    if (stacks.intern(frame) != row.integer(0)) throw damaged(database, "frames");
  }
  std::vector<int> depths = {0};
  for (Statement row = database.prepare("SELECT id, caller, frame FROM stacks ORDER BY id");
       row.next_row();) {
    const std::uint64_t caller = row.integer(1);
    const std::uint64_t frame = row.integer(2);
    if (caller >= depths.size() || depths[caller] == kDeepestStack ||
        frame >= stacks.frames().size() || stacks.push(caller, frame) != depths.size() ||
        row.integer(0) != std::ssize(depths)) {
      throw damaged(database, "stacks");
    }
    depths.push_back(depths[caller] + 1);
  }
}

void read_sources(const Database& database, const CellNames& cells, model::Sources& sources) {
  for (Statement row = database.prepare("SELECT file, code FROM sources"); row.next_row();) {
    const std::vector<std::string_view> lines = split(row.bytes(1), '\n');
    sources[cells.name_of(row.text(0))].code.assign(lines.begin(), lines.end());
  }
  for (Statement row = database.prepare("SELECT file, line, text FROM source_lines");
       row.next_row();) {
    sources[cells.name_of(row.text(0))].text[static_cast<int>(row.integer(1))] = row.text(2);
  }
}

model::Process& process_numbered(const Database& database, model::Run& run, std::int64_t id) {
  const auto found =
      std::partition_point(run.processes.begin(), run.processes.end(),
                           [id](const model::Process& each) { return each.id < id; });
  if (found == run.processes.end() || found->id != id) throw damaged(database, "processes");
  return *found;
}

void read_processes(const Database& database, model::Run& run) {
  for (Statement row = database.prepare(
           "SELECT pid, name, python, sampler_problem, id FROM processes ORDER BY id");
       row.next_row();) {
    run.processes.push_back(
        {static_cast<int>(row.integer(0)), row.text(1), row.text(2), row.text(3)});
    run.processes.back().id = row.integer(4);
  }
  for (Statement row = database.prepare("SELECT process, time, body FROM notes ORDER BY rowid");
       row.next_row();) {
    (row.integer(0) == -1 ? run.notes : process_numbered(database, run, row.integer(0)).notes)
        .push_back(model::Note::decode(row.integer(1), row.bytes(2)));
  }
}

// The id of the last chunk that is left out or was thinned away, or 0. Chunks written together are
// kept together.
std::int64_t last_skipped_chunk(const Database& database, std::int64_t most_rows) {
  Nanos time = 0;
  std::int64_t first = 1;
  for (Statement row =
           database.prepare("SELECT rowid, time, count FROM chunks ORDER BY rowid DESC");
       row.next_row();) {
    if (most_rows <= 0 && row.integer(1) != time) return row.integer(0);
    time = row.integer(1);
    most_rows -= weight_of_chunk(std::clamp<std::int64_t>(row.integer(2), 0, kMostRowsKept));
    first = row.integer(0);
  }
  return std::max<std::int64_t>(first, 1) - 1;
}

bool is_sound(const model::Process& process, const model::StackTable& stacks) {
  const auto sound_sample = [&](const model::Sample& s) { return s.stack < stacks.nodes().size(); };
  const auto sound_span = [](const model::Span& s) { return s.start >= 0 && s.end >= s.start; };
  return std::all_of(process.samples.begin(), process.samples.end(), sound_sample) &&
         std::all_of(process.spans.begin(), process.spans.end(), sound_span);
}

void read_chunks(const Database& database, model::Run& run, std::int64_t most_rows) {
  const std::int64_t skipped = last_skipped_chunk(database, most_rows);
  run.beginning_skipped = skipped != 0;
  Statement row =
      database.prepare("SELECT process, kind, data FROM chunks WHERE rowid > ? ORDER BY rowid");
  for (row.with(skipped); row.next_row();) {
    const auto process = [&]() -> auto& { return process_numbered(database, run, row.integer(0)); };
    const auto unpacked = [&] {
      switch (static_cast<ChunkKind>(row.integer(1))) {
        case ChunkKind::Spans: return unpack(row.bytes(2), process().spans);
        case ChunkKind::Samples: return unpack(row.bytes(2), process().samples);
        case ChunkKind::ProcessUsage: return unpack(row.bytes(2), process().usage);
        case ChunkKind::HostUsage: return unpack(row.bytes(2), run.host_usage);
        case ChunkKind::GpuUsage: return unpack(row.bytes(2), run.gpu_usage);
        case ChunkKind::GpuClients: return unpack(row.bytes(2), run.gpu_clients);
      }
      return false;
    };
    if (!unpacked()) throw damaged(database, "events");
  }
  for (model::Process& process : run.processes) {
    if (!is_sound(process, run.stacks)) throw damaged(database, "events");
    process.sort_events();
  }
}

}  // namespace

bool is_recording(const std::string& path) {
  std::array<char, 72> buffer;  // SQLite's header, up to the application id.
  const std::string_view header = reread(open_for_reading(path), buffer);
  return header.starts_with("SQLite format 3") && header.size() == buffer.size() &&
         header.ends_with("STKR");
}

bool has_ended(const std::string& path) {
  const Database database = Database::open_to_read(path);
  return database.prepare("SELECT 1 FROM facts WHERE name = 'end'").next_row();
}

std::vector<std::string> recordings_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : list_folder(folder)) {
    std::string path = (folder + "/").append(name);
    if (is_recording(path)) paths.push_back(std::move(path));
  }
  return paths;
}

model::Run read(const std::string& path, std::int64_t most_rows) {
  if (!open_for_reading(path)) throw system_error(path);
  if (!is_recording(path)) throw Error(path + ": not a Stoker recording");
  const Database database = Database::open_to_read(path);
  check_version(database);
  model::Run run;
  read_facts(database, run);
  read_processes(database, run);
  const CellNames cells(run);
  cells.rename_in_notes(run);
  read_stacks(database, cells, run.stacks);
  read_sources(database, cells, run.sources);
  read_chunks(database, run, most_rows);
  if (!database.prepare("SELECT 1 FROM facts WHERE name = 'masked'").next_row()) mask_run(run);
  return run;
}

}  // namespace stoker::recording
