#include "data/formats/value.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/bytes.h"
#include "data/common/fail.h"
#include "data/common/lists.h"

namespace stoker::data {
namespace {

constexpr std::array<std::string_view, 6> kKindNames = {"array", "audio", "image",
                                                        "text",  "bytes", "npy"};
constexpr std::array<std::string_view, kTypeCount> kTypeNames = {
    "encoded", "bool",      "int8",       "int16",    "int32",   "int64",
    "uint8",   "uint16",    "uint32",     "uint64",   "float16", "float32",
    "float64", "complex64", "complex128", "bfloat16", "rgb"};
constexpr std::size_t kMostListed = 20;

template <typename Enum, typename Names>
std::optional<Enum> named(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

template <typename Item>
void add_in_order(std::vector<Item>& items, Item item) {
  if (items.size() < kMostListed && !has(items, item))
    items.insert(std::upper_bound(items.begin(), items.end(), item), item);
}

void widen(FieldSummary& summary, const Shape& smallest, const Shape& largest) {
  if (summary.types.empty()) summary.smallest = smallest;
  summary.smallest.rank = std::min(summary.smallest.rank, smallest.rank);
  summary.largest.rank = std::max(summary.largest.rank, largest.rank);
  for (int axis = 0; axis < kMostAxes; ++axis) {
    summary.smallest.sizes[axis] = std::min(summary.smallest.sizes[axis], smallest.sizes[axis]);
    summary.largest.sizes[axis] = std::max(summary.largest.sizes[axis], largest.sizes[axis]);
  }
}

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames[static_cast<int>(kind)]; }
std::string_view name_of(Type type) { return kTypeNames[static_cast<int>(type)]; }
std::optional<Kind> kind_named(std::string_view name) { return named<Kind>(kKindNames, name); }
std::optional<Type> type_named(std::string_view name) { return named<Type>(kTypeNames, name); }

void Shape::append(std::uint64_t size) {
  if (rank == kMostAxes) fail("has more than the limit of {} axes", kMostAxes);
  if (size > kLargestValue) fail("has an axis of {}, past the limit of {}", size, kLargestValue);
  sizes[rank++] = size;
}

std::uint64_t Shape::elements() const {
  constexpr std::uint64_t kHuge = 1ULL << 56;
  std::uint64_t count = 1;
  for (int axis = 0; axis < rank; ++axis) {
    if (__builtin_mul_overflow(count, sizes[axis], &count) || count > kHuge) count = kHuge;
  }
  return count;
}

std::string to_text(const Shape& shape) {
  return FieldSummary{.smallest = shape, .largest = shape}.shape_text();
}

Value byte_string(Kind kind, std::string_view bytes) {
  Value value{{.kind = kind}, bytes};
  value.layout.shape.append(bytes.size());
  return value;
}

void FieldSummary::include(const Layout& layout, std::uint64_t bytes) {
  widen(*this, layout.shape, layout.shape);
  add_in_order(types, layout.type);
  if (layout.sample_rate != 0) add_in_order(sample_rates, layout.sample_rate);
  stored_bytes += bytes;
}

void FieldSummary::include(const FieldSummary& other) {
  if (other.types.empty()) return;
  widen(*this, other.smallest, other.largest);
  for (const Type type : other.types) add_in_order(types, type);
  for (const std::uint32_t rate : other.sample_rates) add_in_order(sample_rates, rate);
  stored_bytes += other.stored_bytes;
}

std::string FieldSummary::shape_text() const {
  std::vector<std::string> axes;
  for (int axis = 0; axis < largest.rank; ++axis) {
    const std::uint32_t low = smallest.sizes[axis];
    const std::uint32_t high = largest.sizes[axis];
    axes.push_back(axis >= smallest.rank ? fmt::format("none..{}", high)
                   : low == high         ? fmt::format("{}", low)
                                         : fmt::format("{}..{}", low, high));
  }
  return "(" + join(axes, ", ") + ")";
}

std::string FieldSummary::type_text() const {
  if (kind != Kind::Array && kind != Kind::Audio) return std::string(name_of(kind));
  std::string text;
  for (const Type type : types) text += fmt::format("{}{}", text.empty() ? "" : "/", name_of(type));
  for (const std::uint32_t rate : sample_rates)
    text += fmt::format("{}{}", rate == sample_rates.front() ? ", " : "/", rate);
  return sample_rates.empty() ? text : text + " Hz";
}

}  // namespace stoker::data
