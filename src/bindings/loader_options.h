#pragma once

#include "bindings/glue.h"
#include "data/loader/pipeline.h"

namespace stoker::bindings {

// From the settings that python/stoker has checked.
data::PipelineOptions read_options(const nb::list& groups, const nb::dict& settings);
data::SourceOptions read_source_options(const nb::dict& settings);

// From the bytes of an array.
template <typename Number>
std::vector<Number> numbers_in(nb::handle bytes) {
  const auto given = nb::cast<nb::bytes>(bytes);
  std::vector<Number> numbers(given.size() / sizeof(Number));
  std::copy_n(given.c_str(), numbers.size() * sizeof(Number),
              reinterpret_cast<char*>(numbers.data()));
  return numbers;
}

}  // namespace stoker::bindings
