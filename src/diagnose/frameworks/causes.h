#pragma once

#include "diagnose/rules/rules.h"

// The rules for what only TensorFlow and JAX do.
namespace stoker::diagnose::frameworks {

// These charge for parts of what the ledger counts as the model's time, and for no part twice.
rules::MaybeFinding eager_step(const Training& training);
rules::MaybeFinding costly_feeds(const Training& training);
rules::MaybeFinding tiny_calls(const Training& training);
rules::MaybeFinding python_in_graph(const Training& training);

// Whether the wait for tf.data is no more than it costs to ask for a batch that is ready.
bool is_price_of_asking(const rules::Input& input);

// Why the loop waits for a tf.data pipeline.
rules::MaybeFinding slow_pipeline(const rules::Input& input);

}  // namespace stoker::diagnose::frameworks
