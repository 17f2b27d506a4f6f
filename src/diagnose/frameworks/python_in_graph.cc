#include <fmt/core.h>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/frameworks/causes.h"
#include "diagnose/libraries.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose::frameworks {

rules::MaybeFinding python_in_graph(const Training& training) {
  std::vector<Interval> in_model;
  for (const Segment& segment : training.segments) {
    if (segment.phase.work == Work::Forward) in_model.push_back(segment.time);
  }
  const IntervalSet steps(std::move(in_model));
  std::vector<Interval> reported;
  Nanos length = 0;
  for (const model::Span& span : training.process.spans) {
    if (span.kind != model::SpanKind::Fetch || !is_called_by_model(span)) continue;
    if (!steps.contains(span.start)) continue;
    reported.push_back(span.interval());
    length += span.inner;
  }
  if (length == 0) return std::nullopt;
  const double cost_ms = training.per_step(to_ms(std::min(length, steps.length())));
  model::Finding finding{"python-in-step", "The compiled step calls back into Python", cost_ms};

  const IntervalSet calls(std::move(reported));
  std::map<const model::Frame*, int> lines;
  for (const model::Sample& sample : training.process.samples) {
    if (!calls.contains(sample.time)) continue;
    const model::Stack stack = training.run.stacks.stack(sample.stack);
    const int call = fetch_frame(stack);
    const int user = call < 0 ? -1 : model::innermost_user_frame(stack, call);
    if (user >= 0) ++lines[stack[user]];
  }
  if (!lines.empty())
    finding.where = locate(training.run.sources, *largest_first(lines).front().first);
  finding.evidence.push_back(
      fmt::format("{} per step under tf.py_function or tf.numpy_function", format_ms(cost_ms)));
  finding.fixes.push_back(
      {"Write it in TensorFlow's operations, or move it out of the step and do it less often.",
       false, cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::frameworks
