#include "base/text.h"
#include "rules/input/loading.h"

namespace stoker::rules {

// A Hugging Face data set rebuilds a nested list level by level, and an Array feature at once.
MaybeClaim nested_lists(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const std::vector<LoadingStage>& stages = loader.summary.stages;
  const Loader::NestedColumn& column = loader.nested_column;
  const auto axes = std::ssize(split(column.shape, ','));
  constexpr int kMostAxes = 5;
  if (stages.empty() || stages.front().kind != LoadingStage::Kind::Format ||
      stages.front().share <= threshold::kMostly || column.name.empty() || axes < 2 ||
      axes > kMostAxes)
    return std::nullopt;
  Claim claim = claim_on_loader(Cause::SlowItem, input, input.wait);
  if (auto line =
          facts.program.line_that_sets({"from_dict", "from_list", "from_generator", "from_pandas",
                                        "set_format", "with_format", "load_dataset"}))
    claim.where = line;
  show_stages(claim, loader);
  show_pace(claim, input);
  const std::string variable = variable_of_data_set(facts, loader);
  claim.advise(Edit({Advice::ArrayFeatures, column.name, variable, variable, column.name, axes,
                     column.shape, column.type},
                    CutLoading{loader.id, stages.front().share}),
               kKeepsResults, most_saved_ms(facts, input));
  offer_more_workers(claim, facts, input);
  return claim;
}

}  // namespace stoker::rules
