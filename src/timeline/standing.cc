#include "timeline/standing.h"

#include <algorithm>

#include "attribution/libraries.h"
#include "attribution/program.h"
#include "attribution/stack_reading.h"
#include "base/statistics.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "timeline/host_load.h"

namespace stoker::timeline {
namespace {

using namespace attribution;

bool is_progress(const model::Span& span) {
  using Kind = model::SpanKind;
  const bool ends_a_pass = span.kind == Kind::Batch && span.length() < kSecond;
  return span.kind != Kind::Gc && span.kind != Kind::DeviceMark && span.kind != Kind::LoaderEnd &&
         (!span.has(model::kFailed) || ends_a_pass);
}

Nanos usual_gap_of(const model::Process& process) {
  std::vector<Nanos> gaps;
  Nanos previous = 0;
  for (const model::Span& span : process.spans) {
    if (span.kind != model::SpanKind::Backward && span.kind != model::SpanKind::Optimizer) continue;
    if (previous != 0) gaps.push_back(span.end - previous);
    previous = span.end;
  }
  return quantile(std::move(gaps), 0.9);
}

}  // namespace

Nanos last_progress(const model::Run& run, const model::Process& process) {
  Nanos last = run.start;
  for (const model::Span& span : process.spans) {
    if (is_progress(span)) last = std::max(last, span.end);
  }
  return process.last_note_on("moving") == nullptr ? last : run.last_seen;
}

Standing standing_since(Nanos since, const model::Run& run, const model::Process& process) {
  // What happens once a job is told to end is no part of its hang.
  const Nanos seen_until = process.samples.empty() ? since : process.samples.back().time;
  Standing standing{
      .pid = process.pid, .silence = seen_until - since, .usual_gap = usual_gap_of(process)};
  std::map<model::StackId, int> stacks;
  std::map<model::ThreadState, int> states;
  int total = 0;
  int with_gil = 0;
  int thread = process.pid;
  for (const model::Span& span : process.spans) {
    if (span.kind == model::SpanKind::Optimizer) thread = span.thread;
  }
  for (const model::Sample& sample : process.samples) {
    if (sample.time < since || sample.thread != thread) continue;
    ++stacks[sample.stack];
    ++states[wants_cpu(sample.state) ? model::ThreadState::Running : sample.state];
    with_gil += sample.gil == model::Gil::Held;
    ++total;
  }
  if (total == 0) return standing;

  StackReader reader(run.stacks, std::nullopt, false);
  const model::StackId usual = largest_first(stacks).front().first;
  const StackReading reading = reader.read(usual);
  const model::Stack stack = run.stacks.stack(usual);
  for (const auto& [id, count] : stacks) {
    if (reader.read(id).user == reading.user) standing.share_there += ratio(count, total);
  }
  if (reading.user != nullptr) standing.where = Program(run.sources).locate(*reading.user);
  standing.place = library_place(stack);
  if (reading.user != nullptr) standing.place.user = *reading.user;
  standing.work = reading.work;
  standing.state = largest_first(states).front().first;
  standing.cores = process_load(process, "", {since, seen_until}).cores.value_or(0);
  standing.is_fetching = fetch_frame(stack) >= 0;
  standing.share_of_stack = ratio(stacks[usual], total);
  standing.in_collective = is_in_collective(stack);
  standing.in_users_frame = !stack.empty() && stack.back() == reading.user;
  standing.is_launcher = !stack.empty() && stack.back()->file.ends_with("/selectors.py") &&
                         reading.work != Work::LoaderWait;
  standing.holds_gil = 2 * with_gil > total;
  standing.is_long_task = reading.work == Work::Checkpoint || reading.work == Work::Compile ||
                          reading.named == Work::Checkpoint || reading.named == Work::Evaluation;
  return standing;
}

Nanos hang_threshold(const model::Run& run, const Standing& standing) {
  // The recorder's last second may not have been written.
  if (run.hang_after) return *run.hang_after * 9 / 10;
  if (run.attached)
    return std::max(threshold::kShortestHangWhenAttached, (run.last_seen - run.start) * 4 / 5);
  return std::max(threshold::kShortestHang, threshold::kHangSteps * standing.usual_gap);
}

}  // namespace stoker::timeline
