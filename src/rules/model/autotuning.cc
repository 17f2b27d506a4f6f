#include "rules/model/model_rules.h"

namespace stoker::rules {

MaybeClaim never_autotunes(const Facts& facts) {
  if (facts.survey.searches_kernels != false || !facts.survey.has_one_shape) return std::nullopt;
  MaybeClaim claim = claim_on_operators(Cause::Autotuning, facts, [](const OperatorGroup& each) {
    return each.kind == OperatorKind::Convolution;
  });
  if (!claim) return claim;
  claim->take_form(Form::NeverAutotunes);
  claim->advise(Edit({Advice::SearchKernels, style_of(facts) == Style::Lightning},
                     ChangeModel{How::Autotune, 1}),
                kChangesResults);
  return claim;
}

// A search holds the host in the convolution, which otherwise returns at once.
MaybeClaim keeps_autotuning(const Facts& facts) {
  if (facts.survey.searches_kernels != true || !facts.survey.has_new_shapes || !facts.device)
    return std::nullopt;
  const double forward_ms = total_ms(facts.ledger.where([&](const Charge& charge) {
    return charge.work == Work::Forward &&
           std::ranges::any_of(facts.stack_of(charge), [](const Frame* frame) {
             return frame->file.ends_with("torch/nn/modules/conv.py");
           });
  }));
  if (forward_ms < threshold::kProblem * facts.step_ms) return std::nullopt;
  // The backward pass searches too, in the same proportion to its own work.
  const double share = ratio(forward_ms, total_ms(facts.ledger.of(Work::Forward)));
  const double searching_ms =
      threshold::kShareOfSearch * (forward_ms + share * total_ms(facts.ledger.of(Work::Backward)));
  const Entries model = facts.ledger.exposed_in_model() + facts.ledger.device_work();
  Claim claim(Cause::Autotuning, scaled(model, std::min(searching_ms, total_ms(model))));
  claim.where = facts.program.locate(facts.survey.called_at);
  point_at_argument(claim, facts, {"benchmark"});
  claim.show(Clue::SearchesAgain, Ms{forward_ms});
  claim.advise(Edit({Advice::StopSearching, style_of(facts) == Style::Lightning},
                    ChangeModel{How::Autotune, 0}),
               kChangesResults);
  return claim;
}

}  // namespace stoker::rules
