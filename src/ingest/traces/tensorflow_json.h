#pragma once

#include <list>
#include <set>

#include "ingest/traces/xla_lane.h"

namespace stoker::ingest {

// TensorFlow 1's timelines, and the JSON that TensorFlow 2 and JAX export. In both, the names of a
// process and a thread say what their events are.
class TensorFlowEvents {
 public:
  explicit TensorFlowEvents(TraceBuilder& builder) : builder_(builder) {}

  void name(const TraceEvent& metadata);
  void add(const TraceEvent& event);
  void finish();

 private:
  // An event that came before its process's name, or that may repeat another.
  struct Held {
    TraceEvent event;
    std::list<std::string> texts;
  };

  void hold(const TraceEvent& event);
  void add_timeline_event(const TraceEvent& event, std::string_view process);

  TraceBuilder& builder_;
  std::map<std::string, std::string, std::less<>> processes_;
  std::map<std::pair<std::string, std::string>, std::string> threads_;
  std::map<std::pair<std::string, std::string>, XlaLane> lanes_;
  std::deque<Held> held_;
  std::set<int> gpus_with_streams_;
  std::string process_with_steps_;
  bool finishing_ = false;
};

}  // namespace stoker::ingest
