#pragma once

#include <string>
#include <string_view>
#include <vector>

// No list of suspicious names finds every secret. So these keep what is known to be plain (common
// words, small numbers, the names of files and options) and mask all else.
namespace stoker {

constexpr std::string_view kMask = "***";

// For free text, such as an exception's message or a job's output.
std::string mask_secrets(std::string_view text);

// For a command, word for word. A value that names an existing file is kept.
std::vector<std::string> mask_secrets(const std::vector<std::string>& command);

// For a command in one string, as `sh -c` takes it.
std::string mask_shell(std::string_view script);

// For the name of a program or process, which may have been given or retitled with arguments.
std::string mask_program(std::string_view name);

// For the value of an environment variable.
std::string mask_variable(std::string_view name, std::string_view value);

// For Python source, line for line, which still parses: comments are left out, and a number that
// could be a secret becomes "...".
std::string mask_python(std::string_view source);

// For a path, a name from code, or a sentence of Stoker's own: only URLs are masked.
std::string mask_urls(std::string_view text);

// A masked command, quoted for a shell. With a mask in it, it would run something else, so it is
// then "<your command>", which a shell refuses.
std::string command_to_paste(const std::vector<std::string>& masked);

}  // namespace stoker
