#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker::data {

// What a field holds. `Npy` is a whole .npy file, for types that tensors lack, such as dates.
enum class Kind : std::uint8_t { Array, Audio, Image, Text, Bytes, Npy };

// Packs store these numbers, so they never change.
enum class Type : std::uint8_t {
  Encoded = 0,  // A JPEG, PNG or WebP file.
  Bool = 1,
  Int8 = 2,
  Int16 = 3,
  Int32 = 4,
  Int64 = 5,
  UInt8 = 6,
  UInt16 = 7,
  UInt32 = 8,
  UInt64 = 9,
  Float16 = 10,
  Float32 = 11,
  Float64 = 12,
  Complex64 = 13,
  Complex128 = 14,
  BFloat16 = 15,
  Rgb = 16,  // A pixel of three bytes.
};
constexpr int kTypeCount = 17;

constexpr std::size_t size_of(Type type) {
  constexpr std::array<std::uint8_t, kTypeCount> kSizes = {1, 1, 1, 2, 4, 8,  1, 2, 4,
                                                           8, 2, 4, 8, 8, 16, 2, 3};
  return kSizes[static_cast<int>(type)];
}

std::string_view name_of(Kind kind);
std::string_view name_of(Type type);  // As NumPy and PyTorch name it.
std::optional<Kind> kind_named(std::string_view name);
std::optional<Type> type_named(std::string_view name);

constexpr bool is_tensor(Kind kind) { return kind <= Kind::Image; }

constexpr int kMostAxes = 8;

struct Shape {
  int rank = 0;
  std::array<std::uint32_t, kMostAxes> sizes{};

  // Throws past the limits of rank and size.
  void append(std::uint64_t size);
  // Saturates, so that no shape can pass for a small one.
  std::uint64_t elements() const;
  bool operator==(const Shape&) const = default;
};

std::string to_text(const Shape& shape);  // "(80, 301)"

// An image's shape is (height, width), audio's is (frames) or (frames, channels), and that of
// text or bytes is (bytes).
struct Layout {
  Kind kind = Kind::Array;
  Type type = Type::UInt8;
  std::uint32_t sample_rate = 0;
  Shape shape;

  std::uint64_t raw_bytes() const { return shape.elements() * size_of(type); }
};

// Little-endian and in C order. Someone else owns the bytes.
struct Value {
  Layout layout;
  std::string_view bytes;
};

Value byte_string(Kind kind, std::string_view bytes);

// The range of a field's values over a data set.
struct FieldSummary {
  std::string name;
  Kind kind = Kind::Array;
  std::vector<Type> types;
  std::vector<std::uint32_t> sample_rates;  // The first few.
  Shape smallest;                           // Axis by axis, with the lowest rank.
  Shape largest;                            // Axis by axis, with the highest rank.
  std::uint64_t stored_bytes = 0;

  void include(const Layout& layout, std::uint64_t bytes);
  void include(const FieldSummary& other);
  std::string shape_text() const;  // "(80, 101..401)"
  std::string type_text() const;   // "int16, 16000 Hz"
};

}  // namespace stoker::data
