#pragma once

#include <map>
#include <set>
#include <string>

#include "model/run.h"
#include "recording/database.h"

namespace stoker::recording {

// Writes one recording, a little at a time. What has been flushed survives `kill -9`.
class Writer {
 public:
  // Throws if `path` exists.
  explicit Writer(const std::string& path);

  // Moves the events and usage in `run` to the file, and saves whatever else in it is new.
  // Its processes must keep their positions from one call to the next.
  // False, with nothing moved, if a reader holds the file for longer than `patience_ms`.
  bool flush(model::Run& run, int patience_ms = 0);

 private:
  void save_facts(const model::Run& run);
  void save_stacks(const model::StackTable& stacks);
  void save_sources(const model::Sources& sources);
  void move_notes(std::int64_t process, std::vector<model::Note>& notes);
  void move_process(std::int64_t id, model::Process& process, Nanos time);

  Database database_;
  Statement add_chunk_;
  Statement set_fact_;
  Statement set_counter_;
  bool start_saved_ = false;
  std::size_t frames_saved_ = 0;
  std::size_t stacks_saved_ = 1;
  std::vector<std::size_t> process_hashes_;
  std::map<std::string, std::set<int>> lines_saved_;
};

}  // namespace stoker::recording
