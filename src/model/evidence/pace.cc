#include "model/evidence/pace.h"

#include <algorithm>

namespace stoker::model {
namespace {

constexpr std::pair<SpanKind, Bucket> kTimed[] = {{SpanKind::Batch, Bucket::DataWait},
                                                  {SpanKind::LoaderStart, Bucket::LoaderStart},
                                                  {SpanKind::LoaderEnd, Bucket::LoaderStart},
                                                  {SpanKind::Backward, Bucket::Backward},
                                                  {SpanKind::Optimizer, Bucket::Optimizer},
                                                  {SpanKind::Save, Bucket::Checkpoint},
                                                  {SpanKind::Gc, Bucket::Gc},
                                                  {SpanKind::Compile, Bucket::Compile}};
constexpr std::pair<const char*, Reading PaceSummary::*> kReadings[] = {
    {"first_update", &PaceSummary::first_update},
    {"held", &PaceSummary::held_bytes},
    {"workers_held", &PaceSummary::workers_bytes}};

}  // namespace

void PaceSummary::add(const Span& span) {
  for (const auto& [kind, bucket] : kTimed) {
    if (span.kind == kind) spent[bucket] += span.length();
  }
  batches += span.kind == SpanKind::Batch && !span.has(kFailed) && !span.has(kNoGrad);
  backward_passes += span.kind == SpanKind::Backward;
  updates += span.kind == SpanKind::Optimizer;
  if (!first_update && backward_passes + updates > 0) first_update = span.start;
}

Note PaceSummary::to_note() const {
  Note note{time.end,
            kTopic,
            {{"length", std::to_string(time.length())},
             {"batches", std::to_string(batches)},
             {"passes", std::to_string(backward_passes)},
             {"updates", std::to_string(updates)}}};
  for (const auto& [bucket, nanos] : spent)
    note.fields.emplace(name_of(bucket), std::to_string(nanos));
  for (const auto& [name, reading] : kReadings) {
    if (const Reading& value = this->*reading) note.fields.emplace(name, std::to_string(*value));
  }
  return note;
}

PaceSummary PaceSummary::from(const Note& note) {
  const auto field = [&](std::string_view name) {
    return std::clamp<Nanos>(note.integer(name).value_or(0), 0, std::max<Nanos>(note.time, 0));
  };
  PaceSummary pace{{note.time - field("length"), note.time},
                   field("batches"),
                   field("passes"),
                   field("updates")};
  for (const auto& [kind, bucket] : kTimed) {
    if (const Nanos nanos = field(name_of(bucket)); nanos > 0) pace.spent[bucket] = nanos;
  }
  for (const auto& [name, reading] : kReadings) pace.*reading = note.integer(name);
  return pace;
}

}  // namespace stoker::model
