#include "tune/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "report/forecasts.h"
#include "report/words/words.h"

namespace stoker::tune {
namespace {

using Runs = std::vector<model::Diagnosis>;

constexpr double kLeastMovedShare = 0.03;  // Of the longer step.
constexpr double kLeastBucketNoise = 0.1;

struct Move {
  model::Bucket bucket;
  double before_ms;
  double after_ms;
};

std::string_view verdict_of(const model::Speedup& speedup) {
  return !clears_the_noise(speedup) ? "noise" : speedup.expected > 1 ? "faster" : "slower";
}

double mean_step_ms(const Runs& runs) {
  double ms = 0;
  for (const model::Diagnosis& run : runs) ms += run.steps->mean_ms / runs.size();
  return ms;
}

std::optional<double> mean_samples_per_s(const Runs& runs) {
  double rate = 0;
  for (const model::Diagnosis& run : runs) {
    const std::optional<double> own = pace_of(run).samples_per_s;
    if (!own) return std::nullopt;
    rate += *own / runs.size();
  }
  return rate;
}

// A bucket has moved if it changed by more than the whole step could by chance.
std::vector<Move> moves_in(const Comparison& comparison) {
  std::map<model::Bucket, std::array<double, 2>> means;
  for (const int side : {0, 1}) {
    for (const model::Diagnosis& run : comparison.runs[side]) {
      for (const auto& [bucket, ms] : run.ledger_ms)
        means[bucket][side] += ms / comparison.runs[side].size();
    }
  }
  const double step_ms =
      std::max(mean_step_ms(comparison.runs[0]), mean_step_ms(comparison.runs[1]));
  const double noise =
      std::max(comparison.speedup.high / comparison.speedup.expected, 1 + kLeastBucketNoise);
  std::vector<Move> moves;
  for (const auto& [bucket, ms] : means) {
    const auto [less, more] = std::minmax(ms[0], ms[1]);
    if (more > less * noise && more - less > kLeastMovedShare * step_ms)
      moves.push_back({bucket, ms[0], ms[1]});
  }
  std::sort(moves.begin(), moves.end(), [](const Move& a, const Move& b) {
    return std::abs(a.after_ms - a.before_ms) > std::abs(b.after_ms - b.before_ms);
  });
  return moves;
}

// Problems in most of `runs` that most of `others` lack even as a note, so that a cost on the edge
// of being a problem does not seem to come and go.
std::vector<std::string> problems_only_in(const Runs& runs, const Runs& others) {
  std::map<std::string, double> votes;
  std::map<std::string, std::size_t> excuses;
  for (const model::Diagnosis& run : runs) {
    std::set<std::string> causes;
    for (const model::Finding& finding : run.findings) {
      if (finding.is_problem()) causes.emplace(report::name_of(finding.cause));
    }
    for (const std::string& cause : causes) ++votes[cause];
  }
  for (const model::Diagnosis& run : others) {
    for (const model::Finding& finding : run.findings)
      ++excuses[std::string(report::name_of(finding.cause))];
  }
  std::vector<std::string> causes;
  for (const auto& [cause, count] : votes) {
    if (2 * count > runs.size() && 2 * excuses[cause] < others.size()) causes.push_back(cause);
  }
  return causes;
}

}  // namespace

std::string comparison_as_json(const Comparison& comparison) {
  using report::Json;
  const auto& [a, b] = comparison.runs;
  const auto rounded = [](double value) { return std::round(value * 1e3) / 1e3; };
  const auto side = [&](int index) -> Json {
    const std::optional<double> rate = mean_samples_per_s(comparison.runs[index]);
    return {{"name", comparison.names[index]},
            {"step_ms", rounded(mean_step_ms(comparison.runs[index]))},
            {"samples_per_s", rate ? Json(rounded(*rate)) : Json()}};
  };
  Json moved = Json::object();
  for (const Move& move : moves_in(comparison))
    moved[std::string(name_of(move.bucket))] = {{"a", rounded(move.before_ms)},
                                                {"b", rounded(move.after_ms)}};
  const Json object = {{"schema", 1},
                       {"verdict", verdict_of(comparison.speedup)},
                       {"speedup", report::speedup_as_json(comparison.speedup, "measured")},
                       {"a", side(0)},
                       {"b", side(1)},
                       {"pairs", a.size()},
                       {"moved_ms", moved},
                       {"findings_gone", problems_only_in(a, b)},
                       {"findings_new", problems_only_in(b, a)},
                       {"warnings", comparison.warnings}};
  return report::dump(object, 2) + "\n";
}

std::string comparison_as_text(const Comparison& comparison, report::Style style) {
  using report::Ink;
  const auto& [a, b] = comparison.runs;
  const std::string_view verdict = verdict_of(comparison.speedup);
  report::Page page(style);
  page.write("stoker: ", Ink::Bold);
  if (verdict == "noise") page.write("NO CLEAR DIFFERENCE  ", Ink::Bold);
  if (verdict == "faster") page.write("FASTER  ", Ink::Green);
  if (verdict == "slower") page.write("SLOWER  ", Ink::Red);
  page.wrap(fmt::format("B runs at {} the speed of A{}",
                        report::describe_speedup(comparison.speedup),
                        verdict == "noise" ? ", which is within the noise" : ""))
      .end_line()
      .blank_line();
  for (const int side : {0, 1}) {
    const std::optional<double> rate = mean_samples_per_s(comparison.runs[side]);
    page.write(side == 0 ? "A: " : "B: ", Ink::Bold)
        .wrap(fmt::format("{} per step{}, in {} of {}",
                          format_ms(mean_step_ms(comparison.runs[side])),
                          rate ? fmt::format(", {} samples/s", format_number(*rate)) : "",
                          count_of(std::ssize(a), "run"), comparison.names[side]))
        .end_line();
  }
  std::vector<std::string> moved;
  for (const Move& move : moves_in(comparison)) {
    std::string name(name_of(move.bucket));
    std::replace(name.begin(), name.end(), '_', ' ');
    moved.push_back(
        fmt::format("{} from {} to {}", name, format_ms(move.before_ms), format_ms(move.after_ms)));
  }
  for (const auto& [label, items] : {std::pair("Moved: ", moved),
                                     {"Gone: ", problems_only_in(a, b)},
                                     {"New: ", problems_only_in(b, a)}}) {
    if (!items.empty()) page.write(label, Ink::Bold).wrap(join(items, ", ")).end_line();
  }
  for (const std::string& warning : comparison.warnings)
    page.write("Note: ", Ink::Yellow).wrap(warning).end_line();
  return page.text();
}

}  // namespace stoker::tune
