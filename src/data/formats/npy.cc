#include "data/formats/npy.h"

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Reads the Python literal that heads an .npy file.
class HeaderText {
 public:
  explicit HeaderText(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) damaged();
  }

  std::optional<std::string_view> take_string() {
    const char quote = take("'") || take("u'") ? '\'' : take("\"") ? '"' : '\0';
    if (quote == '\0') return std::nullopt;
    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != quote) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) damaged();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_description(NpyHeader& header) {
    const auto is_object = [](std::string_view type) { return type.starts_with("|O"); };
    if (const auto simple = take_string()) {
      header.description = *simple;
      header.has_objects = is_object(*simple) || *simple == "O";
      return;
    }
    const char* start = rest_.data();
    expect("[");
    for (int depth = 1; depth > 0;) {
      if (const auto word = take_string()) {
        header.has_objects |= is_object(*word);
        continue;
      }
      if (rest_.empty()) damaged();
      depth += rest_.front() == '[' ? 1 : rest_.front() == ']' ? -1 : 0;
      rest_.remove_prefix(1);
    }
    header.description = {start, rest_.data()};
  }

  Shape read_shape() {
    Shape shape;
    expect("(");
    while (!take(")")) {
      const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
      const auto size = parse_integer<std::uint64_t>(digits);
      if (!size) damaged();
      shape.append(*size);
      rest_.remove_prefix(digits.size());
      take("L");  // Python 2 wrote its long integers so.
      take(",");
    }
    return shape;
  }

  [[noreturn]] static void damaged() { fail("has a damaged npy header"); }

 private:
  std::string_view rest_;
};

std::optional<Type> tensor_type(std::string_view code) {
  static constexpr std::array<std::string_view, 15> kCodes = {
      "", "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  const auto* found = std::find(kCodes.begin() + 1, kCodes.end(), code);
  if (found == kCodes.end()) return std::nullopt;
  return static_cast<Type>(found - kCodes.begin());
}

std::string_view swap_bytes(std::string_view data, std::size_t width, Arena& arena) {
  char* swapped = arena.take(data.size());
  for (std::size_t at = 0; at < data.size(); at += width)
    std::reverse_copy(data.data() + at, data.data() + at + width, swapped + at);
  return {swapped, data.size()};
}

template <std::size_t kWidth>
void gather_in_c_order(const char* from, const Shape& shape, int axis, std::size_t stride,
                       char*& into) {
  for (std::size_t index = 0; index < shape.sizes[axis]; ++index, from += stride) {
    if (axis + 1 < shape.rank) {
      gather_in_c_order<kWidth>(from, shape, axis + 1, stride * shape.sizes[axis], into);
    } else {
      std::memcpy(into, from, kWidth);
      into += kWidth;
    }
  }
}

std::string_view to_c_order(const Value& value, Arena& arena) {
  const std::size_t width = size_of(value.layout.type);
  const auto gather = width == 1   ? gather_in_c_order<1>
                      : width == 2 ? gather_in_c_order<2>
                      : width == 4 ? gather_in_c_order<4>
                      : width == 8 ? gather_in_c_order<8>
                                   : gather_in_c_order<16>;
  char* const start = arena.take(value.bytes.size());
  char* end = start;
  gather(value.bytes.data(), value.layout.shape, 0, width, end);
  return {start, end};
}

std::string_view leading(std::string_view data, std::uint64_t elements, std::uint64_t width) {
  if (width != 0 && elements > data.size() / width)
    fail("is cut short: its header promises {} elements of {} bytes, and {} bytes follow", elements,
         width, data.size());
  return data.substr(0, elements * width);
}

Value read_single_string(const NpyHeader& header, std::uint64_t length, Arena& arena) {
  if (header.description[1] == 'S') {
    const std::string_view bytes = leading(header.data, length, 1);
    return byte_string(Kind::Bytes, bytes.substr(0, bytes.find_last_not_of('\0') + 1));
  }
  std::string_view units = leading(header.data, length, 4);
  if (header.description[0] == '>') units = swap_bytes(units, 4, arena);
  std::string text;
  for (std::size_t at = 0; at < units.size(); at += 4)
    append_utf8(text, load<char32_t>(units.data() + at));
  text.erase(text.find_last_not_of('\0') + 1);
  return byte_string(Kind::Text, arena.keep(text));
}

}  // namespace

NpyHeader read_npy_header(std::string_view file) {
  if (!file.starts_with(kNpyMagic) || file.size() < 12)
    fail("{}", file.empty() ? "is empty" : "is not an npy file");
  const int version = static_cast<unsigned char>(file[6]);
  if (version < 1 || version > 3) fail("has npy version {}, which is unknown", version);
  const std::size_t start = version == 1 ? 10 : 12;
  const std::size_t length =
      version == 1 ? load<std::uint16_t>(&file[8]) : load<std::uint32_t>(&file[8]);
  if (length > file.size() - start) fail("is cut short in its header");

  NpyHeader header{.data = file.substr(start + length)};
  HeaderText text(file.substr(start, length));
  unsigned seen = 0;
  text.expect("{");
  while (!text.take("}")) {
    const auto key = text.take_string();
    text.expect(":");
    if (key == "descr") {
      text.read_description(header);
      seen |= 1;
    } else if (key == "fortran_order") {
      header.fortran_order = text.take("True");
      if (!header.fortran_order) text.expect("False");
      seen |= 2;
    } else if (key == "shape") {
      header.shape = text.read_shape();
      seen |= 4;
    } else {
      HeaderText::damaged();
    }
    text.take(",");
  }
  if (seen != 7 || header.description.empty()) HeaderText::damaged();
  return header;
}

Value read_npy(std::string_view file, Arena& arena) {
  const NpyHeader header = read_npy_header(file);
  if (header.has_objects) throw ObjectArray();
  if (header.description.starts_with('[')) return byte_string(Kind::Npy, file);
  const std::string_view code = header.description.substr(1);
  if (code.size() < 2 || !contains("<>|=", header.description.substr(0, 1))) HeaderText::damaged();

  const std::optional<Type> type = tensor_type(code);
  if (!type) {
    const auto length = parse_integer<std::uint32_t>(code.substr(1, code.find('[') - 1));
    if (!length || !contains("USVMmfc", code.substr(0, 1))) HeaderText::damaged();
    if (header.shape.rank == 0 && (code[0] == 'U' || code[0] == 'S'))
      return read_single_string(header, *length, arena);
    leading(header.data, header.shape.elements(), *length * (code[0] == 'U' ? 4ULL : 1ULL));
    return byte_string(Kind::Npy, file);
  }

  const std::size_t width = size_of(*type);
  Value value{{.type = *type, .shape = header.shape},
              leading(header.data, header.shape.elements(), width)};
  if (value.bytes.empty()) return value;
  if (header.description[0] == '>')
    value.bytes = swap_bytes(value.bytes, code[0] == 'c' ? width / 2 : width, arena);
  if (header.fortran_order && header.shape.rank > 1) value.bytes = to_c_order(value, arena);
  return value;
}

}  // namespace stoker::data
