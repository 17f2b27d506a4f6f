#include "rules/rules.h"

namespace stoker::rules {

// Each call of Keras's predict builds, traces and starts a pipeline of its own.
MaybeClaim repeated_predict(const Facts& facts) {
  for (const Input& input : facts.inputs) {
    const Loader& loader = input.loader;
    const std::optional<Location>& where = loader.summary.where;
    if (loader.kind != Loader::Kind::TfData || !where || loader.passes * 2 <= loader.batches ||
        !facts.program.names_at(where->frame).call({".predict"}))
      continue;
    Claim claim(Cause::PythonInStep, facts.ledger.entries([&](const Charge& each) {
      const bool is_there =
          each.loader == loader.id || (each.user != nullptr && *each.user == where->frame);
      return is_there && !is_model_work(each.work) ? each.exposed_ms : 0;
    }));
    claim.take_form(Form::RepeatedPredict);
    claim.where = where;
    claim.show(Clue::WithoutModel);
    claim.advise(Advice::PredictOnBatch);
    return claim;
  }
  return std::nullopt;
}

}  // namespace stoker::rules
