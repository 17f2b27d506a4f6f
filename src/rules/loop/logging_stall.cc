#include "rules/rules.h"

namespace stoker::rules {
namespace {

// The argument that says how much a trainer library logs.
std::optional<Advice> logging_argument(Claim& claim, const Facts& facts) {
  const auto is_through = [&](std::string_view library) {
    double ms = 0;
    for (const LedgerEntry& entry : claim.explains) {
      if (std::ranges::any_of(facts.stack_of(*entry.charge),
                              [&](const Frame* frame) { return contains(frame->file, library); }))
        ms += entry.ms;
    }
    return ms > threshold::kMostly * claim.ms();
  };
  if (facts.setup.trainer == TrainerLibrary::HuggingFace) {
    point_at_argument(claim, facts,
                      {"logging_steps", "TrainingArguments", "Seq2SeqTrainingArguments"});
    return Advice::RaiseLoggingSteps;
  }
  if (facts.setup.trainer == TrainerLibrary::Lightning && is_through("/progress/")) {
    point_at_argument(claim, facts, {"TQDMProgressBar", "RichProgressBar", "Trainer"});
    return Advice::RaiseRefreshRate;
  }
  if (facts.setup.trainer == TrainerLibrary::Lightning) {
    point_at_argument(claim, facts, {"log_every_n_steps", "Trainer"});
    return Advice::RaiseLogEveryN;
  }
  if (is_through("/progbar")) return Advice::QuieterFit;
  if (!is_through("/tensorboard.py")) return std::nullopt;
  point_at_argument(claim, facts, {"histogram_freq", "TensorBoard"});
  return Advice::RaiseHistogramFreq;
}

}  // namespace

MaybeClaim logging_stall(const Facts& facts) {
  MaybeClaim claim = claim_on_work(Cause::LoggingStall, facts, Work::Logging);
  if (!claim) return claim;
  const auto advice = is_at_trainer(*claim, facts) ? logging_argument(*claim, facts) : std::nullopt;
  claim->advise(Edit(advice.value_or(Advice::LogLessOften), CutWork{Bucket::Logging}));
  add_own_collections(*claim, facts);
  return claim;
}

}  // namespace stoker::rules
