#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace stoker::ingest {

// Reads a pickle that holds only dicts, lists, tuples, strings, numbers, booleans and None. It has
// no means to import or call anything: any other opcode is an error, which names `path`.
nlohmann::json read_plain_pickle(std::string_view bytes, const std::string& path);

}  // namespace stoker::ingest
