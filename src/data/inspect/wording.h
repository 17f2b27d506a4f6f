#pragma once

#include <string>

#include "data/inspect/inspect.h"
#include "data/pack/description.h"

// What the data commands print. Text is safe for a terminal.
namespace stoker::data {

std::string to_text(const Inspection& inspection);
std::string to_json(const Inspection& inspection);

// Its size and fields, and what in them would stop a batch.
std::string describe_pack(const std::string& path, const Description& pack);

// The first few, one on each line.
std::string first_of(const std::vector<std::string>& lines);

}  // namespace stoker::data
