#pragma once

#include <cstdint>
#include <string_view>

// The recording's file format, which docs/recording.md describes.
namespace stoker::recording {

constexpr int kApplicationId = 0x53544B52;  // "STKR"
constexpr int kFormatVersion = 1;
constexpr std::string_view kFileSuffix = ".stoker";

enum class ChunkKind {
  Spans = 1,
  Samples = 2,
  ProcessUsage = 3,
  HostUsage = 4,
  GpuUsage = 5,
  GpuClients = 6
};

// What a report reads and a long recording keeps, which bounds their time, memory and size.
constexpr std::int64_t kMostRowsKept = 3'000'000;

// A chunk itself takes about as much room as four rows.
constexpr std::int64_t weight_of_chunk(std::int64_t rows) { return rows + 4; }

constexpr const char* kSchema = R"sql(
  CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
  CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
  CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, python TEXT,
                          sampler_problem TEXT);
  CREATE TABLE frames (id INTEGER PRIMARY KEY, file TEXT, line INTEGER, function TEXT);
  CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, frame INTEGER);
  CREATE TABLE notes (process INTEGER, time INTEGER, body BLOB);
  CREATE INDEX notes_by_process ON notes (process);
  CREATE TABLE chunks (process INTEGER, kind INTEGER, time INTEGER, count INTEGER, data BLOB);
  CREATE TABLE sources (file TEXT, code TEXT);
  CREATE TABLE source_lines (file TEXT, line INTEGER, text TEXT);
)sql";

}  // namespace stoker::recording
