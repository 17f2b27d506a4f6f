#pragma once

#include "ingest/byte_stream.h"
#include "ingest/traces/trace_builder.h"

// A file that is cut short gives what it holds, with a warning.
namespace stoker::ingest {

// Chrome's trace format, as PyTorch, TensorFlow and JAX write it.
model::Trace read_json_trace(ByteStream& stream, std::size_t most_detailed = kMostDetailedEvents);

// The protocol buffer that TensorFlow's and JAX's profilers write.
model::Trace read_xplane(ByteStream& stream, std::size_t most_detailed = kMostDetailedEvents);

}  // namespace stoker::ingest
