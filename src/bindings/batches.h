#pragma once

#include <unordered_map>

#include "bindings/glue.h"
#include "data/loader/batch_builder.h"

namespace stoker::bindings {

// The Python objects that own lent memory, by its address.
using Lenders = std::unordered_map<const char*, nb::object>;

// `wrap(memory, type, shape)` makes each tensor. Its memory is a lender, which then leaves
// `lenders`, or else an object that offers the buffer protocol.
nb::dict batch_to_python(const data::Recipe& recipe, const data::Batch& batch, nb::handle wrap,
                         Lenders& lenders);

// A batch of one, without its first axis or its lengths.
nb::dict sample_to_python(const data::Recipe& recipe, const data::Batch& batch, nb::handle wrap);

}  // namespace stoker::bindings
