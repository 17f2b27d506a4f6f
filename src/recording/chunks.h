#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/evidence/events.h"
#include "model/evidence/usage.h"

// Packs rows of numbers into bytes. A database row for each sample would cost the recorder more
// than taking the sample does.
namespace stoker::recording {

// Defined for Span, Sample, ProcessUsage and HostUsage.
template <typename Row>
std::string pack(const std::vector<Row>& rows);

// Appends to `rows`. False if the bytes are damaged.
template <typename Row>
bool unpack(std::string_view bytes, std::vector<Row>& rows);

}  // namespace stoker::recording
