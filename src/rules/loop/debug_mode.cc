#include "rules/rules.h"

namespace stoker::rules {
namespace {

struct DebugTool {
  SpanFlag flag;
  Form form;
  std::vector<std::string_view> switched_on_by;
  Advice advice;
};

const DebugTool kDebugTools[] = {
    {kAnomalyMode,
     Form::AnomalyDetection,
     {"set_detect_anomaly", "detect_anomaly"},
     Advice::TrainWithoutIt},
    {kProfilerOn, Form::Profiler, {"profile"}, Advice::ScheduleProfiler},
    {kTracerOn,
     Form::Tracer,
     {"settrace", "setprofile", "Profile", "cProfile.run"},
     Advice::TrainWithoutIt},
    {kTracemallocOn, Form::Tracemalloc, {"tracemalloc.start"}, Advice::TrainWithoutIt},
};

std::optional<Location> switched_on_at(const DebugTool& tool, const Facts& facts) {
  if (tool.flag == kAnomalyMode && facts.setup.anomaly_mode_at)
    return facts.program.locate(facts.setup.anomaly_mode_at);
  return facts.program.only_line_with([&](const Name& name) {
    const bool is_on = name.operand != "False" && name.operand != "None" &&
                       (name.is_called || (name.is_assigned && name.operand == "True"));
    return is_on && std::ranges::any_of(tool.switched_on_by,
                                        [&](std::string_view each) { return name.is({each}); });
  });
}

MaybeClaim blocking_launches(const Facts& facts) {
  if (!facts.is_on_device() || !facts.setup.blocks_launches) return std::nullopt;
  Claim claim(Cause::DebugMode);
  claim.impact = Impact::Doubt;
  claim.take_form(Form::LaunchBlocking);
  claim.show(Clue::WaitsForEveryKernel);
  claim.advise(Switch::NoLaunchBlocking);
  return claim;
}

}  // namespace

MaybeClaim debug_mode(const Facts& facts) {
  Claim claim = claim_on_lines(Cause::DebugMode, facts, facts.ledger.exposed(Work::Debug));
  const bool is_measured = claim.ms() >= threshold::kWorthANote * facts.step_ms;
  const Effect effect = is_measured ? Effect(CutWork{Bucket::Debug}) : Effect();
  for (const DebugTool& tool : kDebugTools) {
    const double share = facts.share_of_passes_with(tool.flag);
    // Without the hook there are no flags, and the source must say which tool it is.
    const bool is_in_source =
        facts.origin == Origin::Samples && is_measured && switched_on_at(tool, facts);
    if (!is_in_source && (share == 0 || (!is_measured && share < threshold::kMostly))) continue;
    claim.take_form(tool.form);
    claim.evidence = {is_measured ? Clue::OwnTimeOnly : Clue::SlowsWhatItWatches};
    if (!is_measured) claim.impact = Impact::Doubt;
    if (auto where = switched_on_at(tool, facts); where || !is_measured) claim.where = where;
    Action action =
        tool.flag == kAnomalyMode ? Action(Switch::NoAnomalyDetection) : Edit(tool.advice, effect);
    if (is_at_trainer(claim, facts) && facts.setup.trainer == TrainerLibrary::Lightning) {
      point_at_argument(claim, facts, {"detect_anomaly", "profiler"});
      action = Edit(Advice::RemoveTrainersTools, effect);
    }
    claim.advise(action, kKeepsResults, kUnknownSaving);
    return claim;
  }
  if (!is_measured) return blocking_launches(facts);
  claim.advise(Edit(Advice::TrainWithoutIt, effect));
  return claim;
}

}  // namespace stoker::rules
