#include "attribution/libraries.h"
#include "ledger/whole_run.h"
#include "rules/rules.h"

namespace stoker::rules {

MaybeClaim slow_start(const Facts& facts) {
  const std::optional<StartUp> start = start_up_of(facts);
  // In a notebook, the cells before training are other work, which need not be done again.
  if (!start || facts.course.is_interactive) return std::nullopt;
  const double slow_imports_s =
      std::max(start->import_seconds - threshold::kUsualImportSeconds, 0.0);
  const double avoidable_s = start->seconds - start->import_seconds + slow_imports_s;
  const double whole_s =
      std::max(to_seconds(facts.course.life.length()),
               start->seconds + steps_in_whole_run(facts) * facts.step_ms / 1000);
  if (avoidable_s < threshold::kWorthANote * whole_s) return std::nullopt;

  Claim claim(Cause::SlowStart);
  claim.is_outside_step = true;
  claim.cost_s = start->seconds;
  const double line_s = start->lines.empty() ? 0 : start->lines.front().seconds;
  const double largest_s = std::max(std::max(line_s, slow_imports_s), start->seconds_before_python);
  // A usual start is many small things, which no fix would remove.
  const bool is_long = avoidable_s >= threshold::kSlowStartSecondsIfStopped;
  if (!is_long && largest_s < threshold::kSlowStartSeconds) return std::nullopt;
  const bool is_problem =
      avoidable_s >= threshold::kProblem * whole_s && (is_long || facts.has_ended);
  claim.impact = is_problem ? Impact::Slowdown : Impact::Note;
  for (std::size_t i = 0; i < std::min(start->lines.size(), threshold::kMostNamed); ++i) {
    const StartUp::Line& line = start->lines[i];
    if (line.seconds < threshold::kShareWorthNaming * avoidable_s) break;
    const Frame& inner = *line.stack[innermost_user_frame(line.stack)];
    Place beneath = attribution::library_place(line.stack);
    if (inner.file != line.user->file || inner.line != line.user->line) beneath.user = inner;
    if (i == 0) claim.where = facts.program.locate(*line.user);
    claim.show(Clue::StartUpLine, Seconds{line.seconds}, only_if(i > 0, Place{*line.user}), i > 0,
               beneath);
  }
  if (start->seconds_before_python >= threshold::kShareWorthNaming * avoidable_s)
    claim.show(Clue::BeforePython, Seconds{start->seconds_before_python});
  claim.show(Clue::StartUpImports, Seconds{start->import_seconds}, Share{start->seconds / whole_s},
             !facts.has_ended);
  claim.advise(
      largest_s == slow_imports_s && largest_s > 0 ? Advice::QuickerImports : Advice::StoreStartUp,
      kKeepsResults, kUnknownSaving);
  return claim;
}

}  // namespace stoker::rules
