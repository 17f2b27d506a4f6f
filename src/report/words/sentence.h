#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/result/observation.h"

namespace stoker::report {

// Fills in a sentence with the values of an observation, in turn.
//
//   {}         a value, as its type is usually written
//   {worker}   a count, with its noun: "2 workers"
//   {no|yes}   one of several, chosen by a bool or an enum
//   {'}        text, quoted for a shell
//   [...]      left out if a value in it is absent or empty
//   <...>      once for each element of a list, with commas between unless each is a line
//
// A backslash makes the next character plain.
std::string fill(std::string_view sentence, const model::Values& values);

}  // namespace stoker::report
