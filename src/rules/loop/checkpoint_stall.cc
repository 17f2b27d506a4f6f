#include "rules/rules.h"

namespace stoker::rules {
namespace {

// The argument that says how often a trainer library saves.
Advice advice_for_trainer(Claim& claim, const Facts& facts) {
  if (facts.setup.trainer == TrainerLibrary::HuggingFace) {
    point_at_argument(
        claim, facts,
        {"save_steps", "save_strategy", "TrainingArguments", "Seq2SeqTrainingArguments"});
    return Advice::RaiseSaveSteps;
  }
  if (facts.setup.trainer == TrainerLibrary::Lightning) {
    point_at_argument(claim, facts,
                      {"every_n_train_steps", "every_n_epochs", "ModelCheckpoint", "Trainer"});
    return Advice::RaiseEveryN;
  }
  point_at_argument(claim, facts, {"save_freq", "ModelCheckpoint", "BackupAndRestore"});
  return Advice::RaiseSaveFreq;
}

}  // namespace

MaybeClaim checkpoint_stall(const Facts& facts) {
  MaybeClaim claim = claim_on_work(Cause::CheckpointStall, facts, Work::Checkpoint);
  if (!claim) return claim;
  std::set<int> saving_steps;
  for (const Span* save : facts.steady_spans(SpanKind::Save))
    saving_steps.insert(facts.steps.step_at(save->start));
  std::optional<double> interval;
  if (!saving_steps.empty()) {
    const double steps_per_save = 1 / facts.per_step(saving_steps.size());
    claim->show(Clue::Saves, saving_steps.size(), facts.steady.steps,
                Ms{total_ms(facts.ledger.of(Work::Checkpoint)) * steps_per_save});
    const double affordable_ms = (facts.step_ms - claim->ms()) * threshold::kAffordable;
    if (affordable_ms > 0 && claim->ms() > affordable_ms)
      interval = std::ceil(steps_per_save * claim->ms() / affordable_ms);
  }
  if (is_at_trainer(*claim, facts)) {
    claim->advise(Edit({advice_for_trainer(*claim, facts), interval}, CutWork{Bucket::Checkpoint}));
    return claim;
  }
  claim->advise(Edit({Advice::SaveLessOften, interval}, CutWork{Bucket::Checkpoint}));
  claim->advise(Edit(Advice::SaveInBackground, CutWork{Bucket::Checkpoint, true}));
  add_own_collections(*claim, facts);
  return claim;
}

}  // namespace stoker::rules
