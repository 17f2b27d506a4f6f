#pragma once

#include "model/evidence/operators.h"

// What PyTorch's operators are, and what they cost in arithmetic and in memory traffic.
namespace stoker::timeline {

// Takes "aten::native_layer_norm" or "NativeLayerNormBackward0" alike.
model::OperatorKind kind_of_operator(std::string_view name);
// It only calls others, or describes a tensor anew.
bool does_no_work_itself(std::string_view name);

// Fills in the kind, type, FLOPs and bytes of each, as far as the shapes allow.
void describe_operators(std::vector<model::OperatorGroup>& groups);

model::NumberType type_named(std::string_view name);
// For a trace without shapes.
model::NumberType type_of_kernel(std::string_view name);
bool only_changes_layout(std::string_view kernel);

}  // namespace stoker::timeline
