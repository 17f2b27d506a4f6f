#include "launch/operator_notes.h"

#include <unistd.h>

#include "base/text.h"
#include "ingest/traces/readers.h"
#include "ingest/traces/trace_event.h"
#include "timeline/operators/grouping.h"
#include "timeline/operators/survey.h"

namespace stoker::launch {

std::vector<model::Note> notes_on_operators(model::Note& survey,
                                            const std::vector<model::Note>& contexts,
                                            const std::string& private_folder) {
  constexpr std::size_t kMostSurveyedEvents = 200'000;
  const std::string name(file_name(survey.text("trace")));
  survey.fields.erase("trace");
  if (!name.starts_with("operators-")) return {};
  timeline::OperatorContexts marked;
  for (const model::Note& note : contexts) {
    marked[static_cast<int>(note.integer("number").value_or(0))] = {
        note.place(), note.text("module"), note.text("layer"), note.integer("updates") == 1};
  }
  const std::string path = private_folder + "/" + name;
  std::vector<model::Note> notes;
  try {
    ingest::ByteStream stream(path);
    const model::Trace trace = ingest::read_json_trace(stream, kMostSurveyedEvents);
    // Without its kernels, a GPU job's trace would time only the launches.
    if (survey.integer("benchmark").has_value() && trace.device_events.empty())
      throw Error("no kernels");
    for (const auto& group : timeline::group_operators(trace, {0, ingest::kLatestTime}, marked))
      notes.push_back(timeline::note_on(group, survey.time));
  } catch (const Error&) {
    survey.fields["untimed"] = "failed";
  }
  unlink(path.c_str());
  return notes;
}

}  // namespace stoker::launch
