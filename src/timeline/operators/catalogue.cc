#include "timeline/operators/catalogue.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::timeline {
namespace {

using model::NumberType;
using model::Operand;
using model::OperatorGroup;
using model::OperatorKind;
using Shape = std::vector<std::int64_t>;

constexpr std::int64_t kSmallestScores = 16;
constexpr std::int64_t kMostColours = 4;  // A first layer's input needs no gradient.

std::string squashed(std::string_view name) {
  static const Pattern stem(R"((?:.*::)?(.*?)(?:Backward\d*|_backward)?_?$)");
  std::string text = in_capitals(stem.groups_in(name).value_or(std::vector{name}).front());
  std::erase(text, '_');
  return text;
}

double bytes_of(const Operand& operand) {
  static const Pattern one_byte("bool|char|int8|float8");
  static const Pattern eight_bytes("long|int64");
  if (operand.shape.empty()) return 0;
  const NumberType type = type_named(operand.type);
  const bool is_wide = type == NumberType::Float64 || eight_bytes.found_in(operand.type);
  return operand.elements() * (is_wide                           ? 8
                               : is_half(type)                   ? 2
                               : one_byte.found_in(operand.type) ? 1
                                                                 : 4);
}

std::vector<const Operand*> with_rank(const OperatorGroup& group, std::size_t least) {
  std::vector<const Operand*> found;
  for (const Operand& each : group.operands) {
    if (each.shape.size() >= least) found.push_back(&each);
  }
  return found;
}

std::optional<Operand> result_of_product(const OperatorGroup& group) {
  const std::vector<const Operand*> matrices = with_rank(group, 2);
  if (group.output || matrices.size() < 2) return group.output;
  Operand result = *matrices.end()[-2];
  result.shape.back() = matrices.back()->shape.back();
  return result;
}

// The autograd graph shows only the operands that need a gradient.
std::optional<double> product_flops(const OperatorGroup& group) {
  const std::vector<const Operand*> matrices = with_rank(group, 2);
  const std::optional<Operand> result = result_of_product(group);
  if (!result || matrices.empty()) return std::nullopt;
  const bool is_left =
      matrices.size() == 1 && matrices.back()->size_from_end(0) != result->size_from_end(0);
  return 2 * result->elements() * matrices.back()->size_from_end(is_left ? 0 : 1);
}

double positions_in(const Operand& picture) {
  return picture.elements() / std::max<double>(picture.shape[1], 1);
}

// A forward call does not show its stride, but its backward call shows the output.
using Outputs = std::map<std::pair<Shape, Shape>, const Operand*>;

std::optional<double> convolution_flops(const OperatorGroup& group, const Outputs& outputs) {
  const std::vector<const Operand*> tensors = with_rank(group, 3);
  if (tensors.empty()) return std::nullopt;
  const Operand& weight = *tensors.back();
  std::vector<const Operand*> pictures = tensors;
  pictures.pop_back();
  if (group.output && group.output->shape.size() >= 3) {
    pictures.push_back(&*group.output);
  } else if (pictures.size() == 1) {
    const auto known = outputs.find({pictures.front()->shape, weight.shape});
    if (known == outputs.end()) return std::nullopt;
    pictures.push_back(known->second);
  }
  if (pictures.empty()) return std::nullopt;
  const double positions =
      std::min(positions_in(*pictures.front()), positions_in(*pictures.back()));
  const bool has_two_gradients = tensors.size() > 2 && tensors[1]->shape[1] > kMostColours;
  return 2 * positions * weight.elements() * (has_two_gradients ? 2 : 1);
}

std::optional<double> flops_of_call(const OperatorGroup& group, const Outputs& outputs) {
  const bool is_backward = contains(group.name, "_backward");
  const std::vector<const Operand*> tensors = with_rank(group, 3);
  if (group.kind == OperatorKind::Product) return product_flops(group);
  if (group.kind == OperatorKind::Convolution) return convolution_flops(group, outputs);
  // Of the whole score matrix, as is usual, though a causal kernel skips half.
  if (group.kind == OperatorKind::Attention && tensors.size() >= 3)
    return (is_backward ? 10 : 4) * tensors[0]->elements() * tensors[2]->size_from_end(1);
  if (group.kind != OperatorKind::Recurrent || group.operands.size() < 3 || tensors.empty())
    return std::nullopt;
  double weights = 0;
  for (const int index : {1, 2})
    weights += group.operands[index].shape.empty() ? 0 : group.operands[index].elements();
  return (is_backward ? 4 : 2) * weights * tensors[0]->shape[0] * tensors[0]->shape[1];
}

std::optional<double> bytes_of_call(const OperatorGroup& group) {
  double read = 0;
  double largest = 0;
  for (const Operand& each : group.operands) {
    read += bytes_of(each);
    largest = std::max(largest, bytes_of(each));
  }
  const std::optional<Operand> result =
      group.kind == OperatorKind::Product ? result_of_product(group) : group.output;
  // A lookup reads only the rows that it gives.
  if (group.kind == OperatorKind::Embedding && group.phase == model::Bucket::Forward)
    return result ? std::optional(2 * bytes_of(*result)) : std::nullopt;
  if (largest == 0 && !result) return std::nullopt;
  return read + (result ? bytes_of(*result) : group.name == "aten::copy_" ? 0 : largest);
}

using Scores = std::tuple<double, std::int64_t, std::int64_t>;

Scores as_scores(const Operand& operand) {
  const auto [less, more] = std::minmax({operand.size_from_end(0), operand.size_from_end(1)});
  return {operand.elements(), less, more};
}

// A softmax over a batch of matrices that a batched product then reads.
void mark_attention_scores(std::vector<OperatorGroup>& groups) {
  std::set<Scores> normalised;
  std::set<Scores> scores;
  for (const OperatorGroup& group : groups) {
    for (const Operand* each : with_rank(group, 3)) {
      if (group.kind == OperatorKind::Softmax && std::get<1>(as_scores(*each)) >= kSmallestScores)
        normalised.insert(as_scores(*each));
    }
  }
  for (const OperatorGroup& group : groups) {
    for (const Operand* each : with_rank(group, 3)) {
      if (group.kind == OperatorKind::Product && normalised.contains(as_scores(*each)))
        scores.insert(as_scores(*each));
    }
  }
  for (OperatorGroup& group : groups) {
    const auto is_scores = [&](const Operand& each) {
      return each.shape.size() >= 3 && scores.contains(as_scores(each));
    };
    const bool is_product = group.kind == OperatorKind::Product;
    const std::optional<Operand> result = is_product ? result_of_product(group) : group.output;
    group.is_on_scores =
        (is_product || can_be_fused(group.kind)) &&
        (std::ranges::any_of(group.operands, is_scores) || (result && is_scores(*result)));
  }
}

}  // namespace

OperatorKind kind_of_operator(std::string_view name) {
  using enum OperatorKind;
  static const std::pair<OperatorKind, Pattern> kKinds[] = {
      {Product, Pattern("^(ADD|BADD|SCALED|GROUPED)?B?MM$|^(ADD)?MV$|^MKLDNNLINEAR")},
      {Convolution, Pattern("CONVOLUTION|CONV\\dD|CONVDEPTHWISE")},
      {Attention, Pattern("(FLASH|EFFICIENT|CUDNN|FUSED)ATTENTION|FLASHATTN")},
      {Recurrent, Pattern("(MKLDNN|CUDNN|MIOPEN)RNN")},
      {Embedding, Pattern("^EMBEDDING")},
      {Normalisation, Pattern("(BATCH|LAYER|GROUP|RMS|INSTANCE)NORM")},
      {Softmax, Pattern("SOFTMAX")},
      {Pooling, Pattern("POOL|UPSAMPLE")},
      {Copy, Pattern("^(TO)?COPY$|^(CLONE|CAT|STACK|CONSTANTPADND|ROLL|FLIP|REPEAT|FILL|ZERO)$")},
      {Compiled, Pattern("COMPILED|^TRITON")},
      {Elementwise,
       Pattern(
           "^(ADD|R?SUB|MUL|DIV|NEG|POW|R?SQRT|EXP|LOG|LOG1P|ABS|SGN|SIGN|RECIPROCAL|SIN|COS|ERF"
           "|TANH|SIGMOID|SOFTPLUS|MISH|THRESHOLD|WHERE|MASKEDFILL|LERP|ADDC(MUL|DIV)|CLAMP.*"
           "|HARD.*|.*[EI]LU|SUM|MEAN|VAR|STD|A?MAX|A?MIN|MAXIMUM|MINIMUM|EQ|NE|[GL][TE]|TRI[LU]"
           "|LOGICAL.*|BERNOULLI|NATIVEDROPOUT|.*LOSS.*|LINALGVECTORNORM)$")}};
  const std::string stem = squashed(name);
  for (const auto& [kind, pattern] : kKinds) {
    if (pattern.found_in(stem)) return kind;
  }
  return Other;
}

bool does_no_work_itself(std::string_view name) {
  static const Pattern calls_others(
      "^(LINEAR|MATMUL|EINSUM|CONV(TRANSPOSE)?\\dD|SCALEDDOTPRODUCTATTENTION(MATH)?|LSTM|GRU|RNN.*"
      "|.*CELL|CROSSENTROPYLOSS|NLLLOSSND|DROPOUT|(LOG)?SOFTMAX|RMSNORM|PAD|TO|TYPEAS|CONTIGUOUS"
      "|(ZEROS|ONES|FULL)(LIKE)?|NEWZEROS|SQUARE|ITEM|LOCALSCALARDENSE|RESULTTYPE|ACCUMULATEGRAD)"
      "$");
  static const Pattern describes(
      "^(UNSAFE)?((UN)?FLATTEN|VIEW(AS)?|RESHAPE(ALIAS|AS)?|M?T|NUMPYT|TRANSPOSE|PERMUTE|EXPAND(AS)"
      "?"
      "|NARROW|SLICE|SELECT|SPLIT(WITHSIZES)?|CHUNK|UNBIND|(UN)?SQUEEZE|ASSTRIDED|ALIAS|DETACH"
      "|(NEW)?EMPTY.*|RESIZE|SET|LIFTFRESH|RESOLVE(CONJ|NEG)|IS[A-Z]+|MOVEDIM)$");
  // Its `_softmax` does the work, and the graph has only one node for both.
  if (name.starts_with("aten::_") && contains(name, "softmax")) return false;
  if (contains(name, "SoftmaxBackward")) return false;
  const std::string stem = squashed(name);
  return calls_others.found_in(stem) || describes.found_in(stem);
}

NumberType type_named(std::string_view name) {
  if (name == "double" || name == "float64") return NumberType::Float64;
  if (name == "float" || name == "float32") return NumberType::Float32;
  if (name == "c10::Half" || name == "float16") return NumberType::Float16;
  if (name == "c10::BFloat16" || name == "bfloat16") return NumberType::Bfloat16;
  return NumberType::Unknown;
}

NumberType type_of_kernel(std::string_view name) {
  static const std::pair<NumberType, Pattern> kTypes[] = {
      {NumberType::Bfloat16, Pattern("(?i)bf16|bfloat16")},
      {NumberType::Float16, Pattern("(?i)fp16|f16|hgemm|h884|h1688|hcudnn|half")},
      {NumberType::Tf32, Pattern("tf32|tensorop_s1688")},
      {NumberType::Float64, Pattern("dgemm|f64|<double")},
      {NumberType::Float32, Pattern("sgemm|scudnn|f32f32_f32|<float")}};
  for (const auto& [type, pattern] : kTypes) {
    if (pattern.found_in(name)) return type;
  }
  return NumberType::Unknown;
}

bool only_changes_layout(std::string_view kernel) {
  static const Pattern converts("(?i)nchwToNhwc|nhwcToNchw|tensorTransform|transpose_N[CH]");
  return converts.found_in(kernel);
}

void describe_operators(std::vector<OperatorGroup>& groups) {
  Outputs outputs;
  for (OperatorGroup& group : groups) {
    const bool updates = group.phase == model::Bucket::Optimizer;
    group.kind = updates ? OperatorKind::Optimizer : kind_of_operator(group.name);
    const std::vector<const Operand*> tensors = with_rank(group, 3);
    if (group.kind != OperatorKind::Convolution || tensors.size() != 3) continue;
    // Versions differ in which comes first, the input or the output's gradient.
    outputs[{tensors[1]->shape, tensors[2]->shape}] = tensors[0];
    outputs.try_emplace({tensors[0]->shape, tensors[2]->shape}, tensors[1]);
  }
  for (OperatorGroup& group : groups) {
    for (auto each = group.operands.rbegin(); each != group.operands.rend(); ++each) {
      const NumberType type = type_named(each->type);
      if (type != NumberType::Unknown && !each->shape.empty()) group.type = type;
    }
    if (group.output) group.type = type_named(group.output->type);
    if (const auto flops = flops_of_call(group, outputs)) group.flops = *flops * group.calls;
    if (const auto bytes = bytes_of_call(group)) group.bytes = *bytes * group.calls;
  }
  mark_attention_scores(groups);
}

}  // namespace stoker::timeline
