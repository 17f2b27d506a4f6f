#pragma once

#include "diagnose/diagnose.h"
#include "model/evidence/flight_dump.h"
#include "model/evidence/log.h"
#include "model/evidence/run.h"

namespace stoker::examine {

// The files of one job, sorted by what they hold.
struct Evidence {
  std::vector<rules::Rank> traces;  // Already diagnosed, since traces are large.
  std::vector<model::FlightDump> dumps;
  model::Log log;
  bool has_log = false;
  std::vector<std::string> warnings;
};

// The recordings among `paths`, and in the folders among them.
std::vector<std::string> find_recordings(const std::vector<std::string>& paths);

// Reads everything but the recordings. A file that was named must be readable; in a folder, files
// of other kinds are passed over, and damaged ones give a warning.
Evidence gather(const std::vector<std::string>& paths, const diagnose::Options& options,
                std::optional<double> untraced_step_ms);

}  // namespace stoker::examine
