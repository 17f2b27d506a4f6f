#pragma once

#include <string_view>

namespace stoker::ingest {

enum class FileKind { Empty, Database, JsonTrace, XPlane, FlightDump, Text, Unknown };

// By a file's first bytes, after inflating.
FileKind kind_of(std::string_view head);

}  // namespace stoker::ingest
