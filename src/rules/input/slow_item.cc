#include "attribution/randomness.h"
#include "forecast/assumptions.h"
#include "rules/input/loading.h"

namespace stoker::rules {
namespace {

Claim item_claim(const Facts& facts, const Input& input, const LoadingLine* line) {
  Claim claim = claim_on_loader(Cause::SlowItem, input, input.wait);
  if (line != nullptr) point_at(claim, facts, *line);
  show_spread(claim, input.loader);
  show_stages(claim, input.loader);
  if (input.loader.summary.item_ms) show_pace(claim, input);
  return claim;
}

Claim with_other_fixes(Claim claim, const Facts& facts, const Input& input) {
  offer_more_workers(claim, facts, input);
  offer_packing(claim, facts, input);
  add_own_collections(claim, facts);
  return claim;
}

// Storing one line's result stores that of those before it. Gives the last that can be stored, of
// the lines that share the cost, with their shares together.
LoadingLine with_its_neighbours(const Facts& facts, const Loader& loader, const LoadingLine& line) {
  LoadingLine all;
  for (const LoadingLine* each : lines_that_share_cost(loader.profile)) {
    if (randomness_at(each->stack, facts.program, loader.draws_random) ==
        attribution::Randomness::Possible)
      continue;
    const double share = all.share + each->share;
    if (all.user == nullptr || each->user->line > all.user->line) all = *each;
    all.share = share;
  }
  return all.share > line.share ? all : line;
}

// The costliest line of the function that takes the most time.
const LoadingLine* line_of_costliest_function(const LoadingProfile& profile) {
  if (profile.costliest_line() == nullptr) return nullptr;
  const auto function_of = [](const LoadingLine& line) {
    return line.user == nullptr ? "" : line.user->file + ":" + line.user->function;
  };
  std::map<std::string, double> functions;
  for (const LoadingLine& line : profile.lines) functions[function_of(line)] += line.share;
  return &*std::ranges::find(profile.lines, largest_first(functions).front().first, function_of);
}

}  // namespace

// One line computes for most of the time.
MaybeClaim slow_item_line(const Facts& facts, const Input& input) {
  const LoadingProfile& profile = input.loader.profile;
  const LoadingLine* line = profile.costliest_line();
  if (line == nullptr || line->user == nullptr || line->share <= threshold::kMostly ||
      profile.cpu_share() <= threshold::kMostly)
    return std::nullopt;
  Claim claim = item_claim(facts, input, line);
  claim.fixes = {cheaper_item_fix(facts, input, *line)};
  return with_other_fixes(std::move(claim), facts, input);
}

MaybeClaim slow_item(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const LoadingLine* line = line_of_costliest_function(loader.profile);
  Claim claim = item_claim(facts, input, line);
  if (loader.workers_take_turns) {
    claim.take_form(Form::WorkersTakeTurns);
    claim.advise(Advice::OwnHandles);
    return claim;
  }
  if (loader.summary.item_ms && *loader.summary.item_ms < threshold::kTrivialItemMs) {
    claim.take_form(Form::OneByOne);
    claim.advise(Edit(Advice::IndexByBatch, CutLoading{loader.id, forecast::kSavedByBatchIndexing}),
                 kKeepsResults, most_saved_ms(facts, input));
    return claim;
  }
  if (line != nullptr && line->user != nullptr && line->share > threshold::kLargeLine)
    claim.fixes = {cheaper_item_fix(facts, input, with_its_neighbours(facts, loader, *line))};
  const bool has_own_code = std::ranges::any_of(
      loader.profile.lines, [](const LoadingLine& each) { return each.user != nullptr; });
  const bool is_libraries = line != nullptr && !has_own_code;
  claim.advise(
      is_libraries || loader.summary.iterable ? Advice::LighterStages : Advice::LighterItems,
      kKeepsResults, most_saved_ms(facts, input));
  return with_other_fixes(std::move(claim), facts, input);
}

}  // namespace stoker::rules
