#pragma once

#include "ingest/byte_stream.h"
#include "model/evidence/log.h"

namespace stoker::ingest {

// Adds the messages that Stoker knows to `log`. Throws UnknownKind for text that is no job's log.
void read_log(ByteStream& stream, model::Log& log);

// The same for an exception's message.
void read_messages(std::string_view text, model::Log& log);

}  // namespace stoker::ingest
