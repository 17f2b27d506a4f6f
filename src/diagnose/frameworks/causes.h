#pragma once

#include "diagnose/rules/rules.h"

// The rules for what only TensorFlow and JAX do.
namespace stoker::diagnose::frameworks {

// These charge for parts of what the ledger counts as the model's time, and for no part twice.
rules::MaybeFinding eager_step(const Training& training);
rules::MaybeFinding costly_feeds(const Training& training);
rules::MaybeFinding tiny_calls(const Training& training);
rules::MaybeFinding python_in_graph(const Training& training);

// Why the loop waits `wait_ms` per step for a tf.data pipeline.
model::Finding slow_pipeline(const rules::Input& input, double wait_ms);

}  // namespace stoker::diagnose::frameworks
