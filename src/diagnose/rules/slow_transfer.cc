#include <fmt/core.h>

#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"

namespace stoker::diagnose::rules {
namespace {

std::string describe_copies(const model::Tally& copies) {
  std::string text = fmt::format("the costliest: {}, {} each", copies.name,
                                 format_ms(ratio(to_ms(copies.time), copies.count)));
  if (copies.bytes)
    text += fmt::format(" at {}/s", format_bytes(ratio(*copies.bytes, to_seconds(copies.time))));
  return text;
}

}  // namespace

MaybeFinding slow_transfer(const Training& training) {
  if (!training.device) return std::nullopt;
  model::Finding finding = finding_for("slow-transfer", "The device waits for copies", training,
                                       training.ledger.of(Work::Transfer));
  *finding.cost_ms += training.ledger.total(&Charge::copy_ms);
  if (!finding.where) finding.where = line_with_most(training, &Charge::copy_ms);

  bool is_pageable = training.loaders.empty() || !training.loaders.front().summary.pin_memory;
  if (const model::Note* batch = training.process.last_note_on("batch");
      batch != nullptr && batch->text("device") == "cpu")
    finding.evidence.push_back(fmt::format("batches arrive in {} memory, and the model is on {}",
                                           is_pageable ? "pageable" : "pinned",
                                           training.device_name));
  if (training.trace != nullptr && !training.trace->copies.empty()) {
    finding.evidence.push_back(describe_copies(training.trace->copies.front()));
    is_pageable = !contains(training.trace->copies.front().name, "Pinned");
  }
  if (training.trace != nullptr && !training.trace->from_pytorch) {
    finding.fixes.push_back(
        {"Feed the model from tf.data with prefetch_to_device, or device_put the next batch early.",
         false, finding.cost_ms});
  } else if (is_pageable) {
    finding.fixes.push_back(
        {"Set pin_memory=True in the DataLoader, and copy with non_blocking=True.", false,
         finding.cost_ms});
  } else {
    finding.fixes.push_back(
        {"Copy the next batch on a second stream, with non_blocking=True, while this one trains.",
         false, finding.cost_ms});
  }
  finding.fixes.push_back(
      {"Send less: images as uint8, converted on the device, and one large tensor rather than "
       "many.",
       false, finding.cost_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules
