#pragma once

#include <span>
#include <vector>

#include "model/evidence/events.h"

namespace stoker::timeline {

// One iterator's life: an epoch, a validation pass, or a single `next(iter(loader))`.
struct Pass {
  int loader = 0;
  std::vector<const model::Span*> spans;  // Its start, its batches and its end.
  int batches = 0;
  bool exhausted = false;
  bool training = true;
};

bool is_loader_span(const model::Span& span);
bool is_update_span(const model::Span& span);  // A backward pass or an optimizer's step.
bool delivered_batch(const model::Span& span);

// Leaves out what happened inside a compilation or inside the loader, such as the backward passes
// that torch.compile traces.
std::vector<const model::Span*> loop_spans(std::span<const model::Span> spans);

// Tells training from evaluation by whether the model learns between a pass's batches.
std::vector<Pass> find_passes(const std::vector<const model::Span*>& spans);

}  // namespace stoker::timeline
