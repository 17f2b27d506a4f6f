#pragma once

#include <functional>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence/bucket.h"
#include "model/evidence/stacks.h"

// The model's work, operator by operator.
namespace stoker::model {

// One argument of an operator. One that is no tensor has no shape.
struct Operand {
  std::vector<std::int64_t> shape;
  std::string type;  // As the framework names it, such as "c10::Half".

  double elements() const {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
  }
  // Counted from the last, which is 0.
  std::int64_t size_from_end(std::size_t axis) const {
    return axis < shape.size() ? shape[shape.size() - 1 - axis] : 0;
  }
};

enum class OperatorKind {
  Product,
  Convolution,
  Attention,
  Recurrent,
  Embedding,
  Normalisation,
  Softmax,
  Pooling,
  Elementwise,
  Copy,
  Compiled,
  Optimizer,
  Other,
};

enum class NumberType { Unknown, Float64, Float32, Tf32, Float16, Bfloat16 };

constexpr bool is_half(NumberType type) { return type >= NumberType::Float16; }
constexpr bool multiplies_matrices(OperatorKind kind) { return kind <= OperatorKind::Recurrent; }
constexpr bool can_be_fused(OperatorKind kind) {
  return kind >= OperatorKind::Normalisation && kind <= OperatorKind::Copy;
}

// Calls of one operator with the same shapes, at one line and in one module. Backward work has the
// line and the module of its forward operator.
struct OperatorGroup {
  std::string name;
  std::string within;  // The outermost operator that called it.
  Bucket phase = Bucket::Forward;
  std::vector<Operand> operands;
  std::optional<Operand> output;  // Only the autograd graph shows it.
  std::string module;
  std::string layer;  // The module's class.
  std::optional<Frame> place;

  double calls = 0;
  double chained_calls = 0;  // Those that follow an operator with which they could be fused.
  double ms = 0;
  double layout_ms = 0;  // In kernels that only change the layout.

  OperatorKind kind = OperatorKind::Other;
  NumberType type = NumberType::Unknown;
  std::optional<double> flops;  // These two are for all its calls.
  std::optional<double> bytes;
  bool is_on_scores = false;  // It makes or reads the score matrix of an unfused attention.
};

// The length of a large product's side, if tensor cores cannot take it in whole tiles.
inline std::optional<std::int64_t> misaligned_size(const OperatorGroup& group) {
  constexpr std::int64_t kTile = 8;
  constexpr std::int64_t kLargeSide = 128;
  if (group.kind != OperatorKind::Product || !is_half(group.type)) return std::nullopt;
  for (const Operand& operand : group.operands) {
    const std::int64_t size = operand.size_from_end(0);
    if (operand.shape.size() >= 2 && size > kLargeSide && size % kTile != 0) return size;
  }
  return std::nullopt;
}

// The most that a device can do in a second. A rate of 0 is a type that it lacks.
struct Peak {
  std::string device;
  double float64 = 0;
  double float32 = 0;
  double tf32 = 0;
  double float16 = 0;
  double bfloat16 = 0;
  double bytes = 0;

  double flops(NumberType type) const {
    const double rates[] = {0, float64, float32, tf32, float16, bfloat16};
    return rates[static_cast<int>(type)];
  }
};

// Where the operators' times come from.
enum class Basis {
  Measured,   // The profiler.
  Estimated,  // Their shapes and the device's peak, scaled to the model's measured time.
  Assumed,    // Only the type of the arithmetic is known.
};

// For one step.
struct Account {
  Basis basis = Basis::Measured;
  std::vector<OperatorGroup> groups;
  std::optional<Peak> peak;
  double ms = 0;  // All of the model's time, of which the groups may explain less.

  double total_ms(const std::function<bool(const OperatorGroup&)>& wanted) const {
    double sum = 0;
    for (const OperatorGroup& group : groups) sum += wanted(group) ? group.ms : 0;
    return sum;
  }
};

}  // namespace stoker::model
