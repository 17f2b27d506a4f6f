#include "report/exports.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "report/json_text.h"

namespace stoker::report {
namespace {

// Exact, so that slices that touch do not seem to overlap.
std::string as_microseconds(Nanos time) {
  return fmt::format("{}.{:03}", time / kMicrosecond, time % kMicrosecond);
}

// Ranks' clocks may differ, so each begins at its own first step.
std::map<std::string, Nanos> origins_of(const std::vector<model::Track>& tracks) {
  std::map<std::string, Nanos> origins;
  for (const model::Track& track : tracks) {
    for (const model::Slice& slice : track.slices) {
      Nanos& origin = origins.try_emplace(track.process, slice.time.start).first->second;
      origin = std::min(origin, slice.time.start);
    }
  }
  return origins;
}

}  // namespace

std::string to_timeline(const model::Diagnosis& diagnosis) {
  const std::map<std::string, Nanos> origins = origins_of(diagnosis.charts.tracks);
  if (origins.empty()) throw Error("there are no steps or device events to draw a timeline of");
  std::string text = std::string(kTimelineMark) + R"("displayTimeUnit":"ms","traceEvents":[)";
  const auto name = [&](const char* what, int process, int thread, const std::string& label) {
    text +=
        fmt::format(R"({}{{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}},)",
                    "\n", what, process, thread, dump(label));
  };
  std::map<std::string, int> processes;
  int thread = 0;
  for (const model::Track& track : diagnosis.charts.tracks) {
    if (track.slices.empty()) continue;
    const auto [process, added] = processes.try_emplace(track.process, ++thread);
    if (added) name("process", process->second, thread, track.process);
    name("thread", process->second, thread, track.name);
    for (const auto& [time, label] : track.slices) {
      text += fmt::format(R"({}{{"ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{}}},)", "\n",
                          dump(label), process->second, thread,
                          as_microseconds(time.start - origins.at(track.process)),
                          as_microseconds(time.length()));
    }
  }
  ++thread;
  name("process", thread, thread, "load");
  for (const model::Series& series : diagnosis.charts.series) {
    const std::string label =
        dump(fmt::format("{}: {} ({})", series.panel, series.name, series.unit));
    for (const auto& [seconds, value] : series.points) {
      text += fmt::format(R"({}{{"ph":"C","name":{},"pid":{},"ts":{},"args":{{"value":{:.3f}}}}},)",
                          "\n", label, thread, as_microseconds(from_seconds(seconds)), value);
    }
  }
  text.pop_back();
  return text + "\n]}\n";
}

std::string to_folded_stacks(const model::Diagnosis& diagnosis) {
  std::string text;
  for (const model::Profile& profile : diagnosis.charts.profiles) {
    for (const model::WeighedStack& stack : profile.stacks) {
      std::string line = profile.name;
      for (std::string frame : stack.frames) {
        std::replace(frame.begin(), frame.end(), ';', ',');
        line += ";" + printable(frame);
      }
      if (const long long count = std::llround(stack.ms * 1000); count > 0)
        text += fmt::format("{} {}\n", line, count);
    }
  }
  if (text.empty())
    throw Error("there are no Python stacks to fold; a trace needs with_stack=True");
  return text;
}

}  // namespace stoker::report
