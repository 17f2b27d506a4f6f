#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim python_in_graph(const Facts& facts) {
  if (facts.setup.is_pytorch()) return std::nullopt;
  std::vector<Interval> times;
  for (const timeline::Segment& segment : facts.segments) {
    if (segment.phase.work == Work::Forward) times.push_back(segment.time);
  }
  const IntervalSet in_model(std::exchange(times, {}));
  Nanos length = 0;
  for (const Span& span : facts.spans) {
    if (span.kind != SpanKind::Fetch || !timeline::is_called_by_model(span) ||
        !in_model.contains(span.start))
      continue;
    times.push_back(span.interval());
    length += span.inner;
  }
  if (length == 0) return std::nullopt;
  const double cost_ms = facts.per_step(to_ms(std::min(length, in_model.length())));
  Claim claim(Cause::PythonInStep, scaled(facts.ledger.exposed(Work::Forward), cost_ms));
  claim.take_form(Form::PythonInGraph);
  const IntervalSet calls(std::move(times));
  std::vector<const Sample*> samples;
  for (const Sample& sample : facts.samples) {
    if (calls.contains(sample.time)) samples.push_back(&sample);
  }
  for (const LoadingProfile::Line& line :
       timeline::profile_of(samples, facts.stacks, attribution::fetch_frame).lines) {
    if (!claim.where && line.user != nullptr) claim.where = facts.program.locate(*line.user);
  }
  claim.show(Clue::UnderPyFunction, Ms{cost_ms});
  claim.advise(Advice::WriteInOperations);
  return claim;
}

}  // namespace stoker::rules
