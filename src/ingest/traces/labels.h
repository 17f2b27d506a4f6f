#pragma once

#include <string>
#include <string_view>

// A job may put any text in a profiler's label, as with record_function(f"fetch {url}").
namespace stoker::ingest {

// Keeps the labels that frameworks give.
std::string mask_label(std::string_view label);

// Masks the labels of a PyTorch trace or an XPlane profile where they stand, so that no other byte
// of the file moves. Only for a trace that Stoker took. Returns false if it could not.
bool mask_labels_in_file(const std::string& path);

}  // namespace stoker::ingest
