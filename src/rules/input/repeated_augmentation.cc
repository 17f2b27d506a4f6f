#include "base/text.h"
#include "rules/input/loading.h"

namespace stoker::rules {
namespace {

std::optional<Location> line_that_draws(const Facts& facts, const std::string& generator) {
  const auto is_use = [&](const Name& name) {
    const std::vector<std::string_view> parts = split(name.path, '.');
    return !name.is_assigned && std::ranges::count(parts, generator) > 0;
  };
  // A method of it is called, or else it is handed to something that draws.
  for (const bool is_called : {true, false}) {
    for (const Frame& line : facts.program.lines_with(
             [&](const Name& name) { return name.is_called == is_called && is_use(name); })) {
      if (line.function != "__init__" && line.function != "<module>")
        return facts.program.locate(line);
    }
  }
  return std::nullopt;
}

}  // namespace

MaybeClaim repeated_augmentation(const Facts& facts, const Input& input) {
  const std::optional<Loader::RepeatedDraws>& draws = input.loader.repeated_draws;
  // An evaluation is meant to be the same each time.
  if (!draws || !input.loader.summary.training || !facts.steps.learns) return std::nullopt;
  Claim claim = claim_on_loader(Cause::RepeatedAugmentation, input, {});
  claim.impact = Impact::WrongData;
  claim.where = input.loader.summary.where;
  const Loader::Generator& first = draws->generators.front();
  claim.show(Clue::SameDraws, draws->across_workers + 2 * draws->across_epochs - 1, first.name);
  if (first.path.empty()) {
    if (draws->seeded_at) claim.where = facts.program.locate(*draws->seeded_at);
    for (const Frame& line : facts.program.lines_with([](const Name& name) {
           return name.is_called && name.is({".seed", ".manual_seed"});
         })) {
      if (!draws->seeded_at && line.function.starts_with("__getitem"))
        claim.where = facts.program.locate(line);
    }
    claim.advise(Edit({Advice::SeedByWorker, draws->seeded_at.has_value()}), kChangesResults);
    return claim;
  }
  if (auto line = line_that_draws(facts, first.name)) claim.where = line;
  Values each;
  for (const Loader::Generator& generator : draws->generators)
    each.emplace_back(Values{generator.path, generator.kind});
  claim.advise(Edit({Advice::SeedInWorkers, each}), kChangesResults);
  return claim;
}

}  // namespace stoker::rules
