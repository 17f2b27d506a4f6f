#include "model/evidence/run.h"

#include <algorithm>

namespace stoker::model {

namespace {

std::vector<const Note*> on_topic(const std::vector<Note>& notes, std::string_view topic) {
  std::vector<const Note*> found;
  for (const Note& note : notes) {
    if (note.topic == topic) found.push_back(&note);
  }
  return found;
}

}  // namespace

std::vector<const Note*> Process::notes_on(std::string_view topic) const {
  return on_topic(notes, topic);
}

std::vector<const Note*> Run::notes_on(std::string_view topic) const {
  return on_topic(notes, topic);
}

const Note* Process::last_note_on(std::string_view topic) const {
  const std::vector<const Note*> found = notes_on(topic);
  return found.empty() ? nullptr : found.back();
}

void Process::sort_events() {
  std::stable_sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  });
  std::stable_sort(samples.begin(), samples.end(),
                   [](const Sample& a, const Sample& b) { return a.time < b.time; });
}

const Process* Run::process(int pid) const {
  const auto found = std::find_if(processes.rbegin(), processes.rend(),
                                  [pid](const Process& each) { return each.pid == pid; });
  return found == processes.rend() ? nullptr : &*found;
}

std::int64_t Run::counter(const std::string& name) const {
  const auto found = counters.find(name);
  return found == counters.end() ? 0 : found->second;
}

}  // namespace stoker::model
