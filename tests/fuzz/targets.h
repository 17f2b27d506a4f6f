#pragma once

#include <map>
#include <string>
#include <string_view>

// Each gives bytes to one family of parsers, and uses what comes out as Stoker would. It may throw
// Error; anything else is a finding.
namespace stoker::fuzz {

using Target = void (*)(std::string_view);

const std::map<std::string, Target>& data_targets();
const std::map<std::string, Target>& evidence_targets();

// The path of a file that holds these bytes until the next call with this name.
std::string as_file(const std::string& name, std::string_view bytes);

// Reads every byte, so that AddressSanitizer sees a view that is too long.
void touch(std::string_view bytes);

// False if the input was refused.
bool run(const std::string& target, std::string_view input);

}  // namespace stoker::fuzz
