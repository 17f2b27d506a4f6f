#pragma once

#include <optional>

#include "diagnose/training.h"

namespace stoker::diagnose {

std::optional<model::ModelSummary> summarise_model(const model::Process& process);

// Fills in the steps and the ledger only.
void summarise_ledger(const Training& training, model::Diagnosis& diagnosis);

// Fills in the figures of a diagnosis: steps, ledger, loaders, model and host.
void summarise(const Training& training, model::Diagnosis& diagnosis);

}  // namespace stoker::diagnose
