#include "diagnose/frameworks/trainers.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/frameworks/settings.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::frameworks {
namespace {

enum class Trainer { Keras, Lightning, HuggingFace };

struct Loop {
  Trainer trainer;
  const model::Frame* started_at;
};

struct Argument {
  Trainer trainer;
  const char* cause;
  const char* library;  // What the costliest stack passes through.
  std::vector<const char*> lines;
  const char* advice;
};

constexpr const char* kTrainingArguments = R"(TrainingArguments\()";

const std::vector<Argument>& arguments() {
  static const std::vector<Argument> all = {
      {Trainer::HuggingFace,
       "checkpoint-stall",
       "",
       {R"(\bsave_steps\s*=)", R"(\bsave_strategy\s*=)", kTrainingArguments},
       "In TrainingArguments, raise save_steps, or set save_only_model=True if you will not "
       "resume."},
      {Trainer::HuggingFace,
       "logging-stall",
       "",
       {R"(\blogging_steps\s*=)", kTrainingArguments},
       "In TrainingArguments, raise logging_steps, and list in report_to only what you read."},
      {Trainer::Lightning,
       "checkpoint-stall",
       "",
       {R"(\bevery_n_(train_steps|epochs)\s*=)", R"(ModelCheckpoint\()", R"(\bTrainer\()"},
       "Give ModelCheckpoint a larger every_n_train_steps or every_n_epochs."},
      {Trainer::Lightning,
       "logging-stall",
       "/progress/",
       {R"(ProgressBar\()", R"(\bTrainer\()"},
       "Give the progress bar a larger refresh_rate, or the Trainer enable_progress_bar=False."},
      {Trainer::Lightning,
       "logging-stall",
       "",
       {R"(\blog_every_n_steps\s*=)", R"(\bTrainer\()"},
       "Raise the Trainer's log_every_n_steps, and the logger's flush_logs_every_n_steps."},
      {Trainer::Lightning,
       "debug-mode",
       "",
       {R"(\b(detect_anomaly|profiler)\s*=)"},
       "Remove detect_anomaly and profiler from the Trainer's arguments."},
      {Trainer::Keras,
       "checkpoint-stall",
       "",
       {R"(\bsave_freq\s*=)", R"((ModelCheckpoint|BackupAndRestore)\()"},
       "Give the callback a larger save_freq, or save_best_only=True."},
      {Trainer::Keras,
       "logging-stall",
       "/tensorboard.py",
       {R"(\bhistogram_freq\s*=)", R"(\bTensorBoard\()"},
       "Give the TensorBoard callback a larger histogram_freq and update_freq."},
      {Trainer::Keras,
       "logging-stall",
       "/progbar",
       {},
       "Pass verbose=2 to fit, for one line in each epoch."},
  };
  return all;
}

std::optional<Loop> find_loop(const Training& training) {
  static const Pattern keras(R"(keras/src/(backend/\w+/trainer|engine/training)\.py:fit$)");
  static const Pattern lightning(R"(lightning\w*/(pytorch/)?trainer/trainer\.py:fit$)");
  static const Pattern hugging_face(R"(/transformers/trainer\.py:train$)");
  for (const Charge& charge : training.ledger.charges()) {
    const model::Frame* caller = nullptr;
    for (const model::Frame* frame : training.run.stacks.stack(charge.stack)) {
      if (model::is_user_file(frame->file)) caller = frame;
      if (caller == nullptr || (frame->function != "fit" && frame->function != "train")) continue;
      const std::string place = frame->file + ":" + frame->function;
      if (keras.found_in(place)) return Loop{Trainer::Keras, caller};
      if (lightning.found_in(place)) return Loop{Trainer::Lightning, caller};
      if (hugging_face.found_in(place)) return Loop{Trainer::HuggingFace, caller};
    }
  }
  return std::nullopt;
}

// Whether most of the logging passes through such a file.
bool logs_through(const Training& training, std::string_view library) {
  const Charges all = training.ledger.of(Work::Logging);
  Charges through;
  std::copy_if(all.begin(), all.end(), std::back_inserter(through), [&](const Charge* charge) {
    const model::Stack stack = training.run.stacks.stack(charge->stack);
    return std::any_of(stack.begin(), stack.end(),
                       [&](const model::Frame* frame) { return contains(frame->file, library); });
  });
  return 2 * exposed_ms(through) > exposed_ms(all);
}

void name_argument(const Training& training, Trainer trainer, model::Finding& finding) {
  for (const Argument& argument : arguments()) {
    if (argument.trainer != trainer || argument.cause != finding.cause) continue;
    if (*argument.library != '\0' && !logs_through(training, argument.library)) continue;
    if (const auto line = line_that_sets(training.run.sources, argument.lines)) {
      finding.where = line;
      std::erase_if(finding.evidence, [](auto& text) { return contains(text, "on this line"); });
    }
    // It keeps any count of steps that the general advice has worked out.
    const bool has_count =
        !finding.fixes.empty() && contains(finding.fixes.front().summary, "would cost");
    const std::string count = has_count ? " " + finding.fixes.front().summary : "";
    finding.fixes = {{argument.advice + count, false, finding.cost_ms}};
    return;
  }
}

// The Hugging Face Trainer makes the DataLoader, from arguments with longer names.
void rename_loader_settings(const Training& training, bool is_at_loop, model::Finding& finding) {
  bool renamed = false;
  for (model::Fix& fix : finding.fixes) {
    const std::size_t before = fix.summary.size();
    for (const char* name :
         {"num_workers", "persistent_workers", "prefetch_factor", "pin_memory"}) {
      const std::size_t at = fix.summary.find(name);
      if (at != std::string::npos) fix.summary.insert(at, "dataloader_");
    }
    if (fix.summary.size() == before) continue;
    fix.summary = "In TrainingArguments: " + fix.summary;
    renamed = true;
  }
  if (!renamed || !is_at_loop) return;
  const auto line =
      line_that_sets(training.run.sources, {R"(\bdataloader_num_workers\s*=)", kTrainingArguments});
  if (line) finding.where = line;
}

}  // namespace

void name_trainer_arguments(const Training& training, std::vector<model::Finding>& findings) {
  const std::optional<Loop> loop = findings.empty() ? std::nullopt : find_loop(training);
  if (!loop) return;
  const auto is_at_loop = [&](const std::optional<model::Location>& where) {
    return where && where->frame == *loop->started_at;
  };
  const bool makes_loader = loop->trainer == Trainer::HuggingFace && !training.loaders.empty() &&
                            is_at_loop(training.loaders.front().summary.where);
  for (model::Finding& finding : findings) {
    const bool at_loop = is_at_loop(finding.where);
    if (at_loop) name_argument(training, loop->trainer, finding);
    if (makes_loader) rename_loader_settings(training, at_loop, finding);
  }
}

}  // namespace stoker::diagnose::frameworks
