#pragma once

#include <string>
#include <vector>

#include "model/finding.h"
#include "model/source.h"

// Rough readings of the user's Python, by indentation and brackets. Lines count from 1.
namespace stoker::diagnose {

using Code = std::vector<std::string>;

// Empty if the file was not kept.
const Code& code_of(const model::Sources& sources, const std::string& file);

model::Location locate(const model::Sources& sources, const model::Frame& frame);

// The line of the user's code that matches, if exactly one does.
std::optional<model::Location> only_line_with(const model::Sources& sources, const char* pattern);

// The statement that starts at `line`, with the lines that continue it.
std::string statement_at(const Code& code, int line);

// The statement at `line` and everything indented under it.
std::string block_at(const Code& code, int line);
int last_line_of_block(const Code& code, int line);

// The lines that open the blocks around `line`, innermost first, up to and including its `def`.
std::vector<int> enclosing_blocks(const Code& code, int line);

// The whole function around `line`, or the whole file if it is in none.
std::string function_around(const Code& code, int line);

std::string lines_between(const Code& code, int first, int last);

}  // namespace stoker::diagnose
