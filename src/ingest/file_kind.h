#pragma once

#include <string_view>

namespace stoker::ingest {

enum class FileKind { Empty, Database, JsonTrace, XPlane, Perfetto, FlightDump, Text, Unknown };

// By a file's first bytes, after expanding.
FileKind kind_of(std::string_view head);

}  // namespace stoker::ingest
