#pragma once

#include <map>
#include <set>
#include <string>

#include "model/evidence/pace.h"
#include "model/evidence/run.h"
#include "recording/database.h"
#include "recording/format.h"
#include "recording/thinning.h"

namespace stoker::recording {

// Writes one recording, a little at a time. What has been flushed survives `kill -9`.
class Writer {
 public:
  // Throws if `path` exists.
  explicit Writer(const std::string& path, std::int64_t rows_kept = kMostRowsKept);

  // Moves the events and usage in `run` to the file, and saves whatever else in it is new.
  // Processes that have ended are moved whole.
  // False, with nothing moved, if a reader holds the file for longer than `patience_ms`.
  bool flush(model::Run& run, int patience_ms = 0);

 private:
  struct Living {
    std::size_t hash = 0;
    model::PaceSummary pace;
    std::map<std::int64_t, model::Span> worker_starts;  // By the worker's pid.
    int pid = 0;
    model::Reading first_bytes;
    std::int64_t gained_bytes = 0;  // A forked worker begins with all that its parent had.
  };

  void save_facts(const model::Run& run);
  void save_stacks(const model::StackTable& stacks);
  void save_sources(const model::Sources& sources);
  void move_notes(std::int64_t process, std::vector<model::Note>& notes);
  void move_process(model::Process& process, Nanos time);
  std::int64_t gained_by_workers_of(const Living& trainer) const;
  void drop_ended(std::vector<model::Process>& processes);
  void repeat_worker_starts(model::Run& run);
  template <typename Row>
  void move_rows(std::int64_t process, ChunkKind kind, Nanos time, std::vector<Row>& rows);

  Database database_;
  Statement add_chunk_;
  Statement set_fact_;
  Statement set_counter_;
  Thinner thinner_;
  bool start_saved_ = false;
  std::size_t frames_saved_ = 0;
  std::size_t stacks_saved_ = 1;
  std::int64_t processes_saved_ = 0;
  std::map<std::int64_t, Living> living_;
  std::map<std::string, std::set<int>> lines_saved_;
};

}  // namespace stoker::recording
