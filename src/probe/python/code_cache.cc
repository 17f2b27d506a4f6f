#include "probe/python/code_cache.h"

#include <algorithm>
#include <cstring>

#include "base/secrets.h"
#include "base/text.h"

namespace stoker::probe::python {
namespace {

constexpr std::size_t kMostCodes = 4096;
constexpr std::uint64_t kLongestString = 4096;
constexpr std::uint64_t kLongestLineTable = 4 << 20;
constexpr std::size_t kHeaderBytes = 176;

// A freed code object's address can be reused, so entries are checked again, and less often the
// longer they have lasted. A wrong one would stand for the whole of a sleep, which is read once.
constexpr Nanos kLongestTrust = 16 * kSecond;

// A module's body and generated code are freed once they have run. A function from a file lasts.
Nanos longest_trust_in(std::string_view file, std::string_view name) {
  return file.ends_with(".py") && name != "<module>" ? kLongestTrust : 0;
}

template <typename Value>
Value field(const char* bytes, Offset offset) {
  Value value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

// A freed object keeps its type, and its count of references is zero or a free list's pointer.
bool is_alive(const char* object, const Layout& layout) {
  if (layout.longer_header > 0) {
    return field<std::uint32_t>(object, kOwnersReferences) != 0 ||
           field<std::int64_t>(object, kSharedReferences) >> kSharedReferenceFlags != 0;
  }
  return field<std::uint32_t>(object, 0) != 0 &&
         field<std::uint16_t>(object, kReferenceOverflow) == 0;
}

std::optional<std::string> read_bytes(const RemoteMemory& memory, Address address) {
  const auto size = memory.read<std::uint64_t>(address + kObjectSize);
  if (!size || *size > kLongestLineTable) return std::nullopt;
  std::string bytes(*size, '\0');
  if (!memory.read(address + kBytesData, bytes.data(), bytes.size())) return std::nullopt;
  return bytes;
}

}  // namespace

std::optional<model::StackId> CodeCache::push(const RemoteMemory& memory, model::StackId caller,
                                              Address address, std::int64_t instruction,
                                              Nanos time) {
  // A frame that has not started stands at -1.
  Code* code = instruction < -1 ? nullptr : find(memory, address, time);
  if (code == nullptr) return std::nullopt;
  std::optional<Push>& last = code->last_push;
  if (last && last->instruction == instruction && last->caller == caller) return last->result;
  const int line = code->lines.line_of(instruction);
  if (line < 0) {
    code->trusted_for = 0;
    return std::nullopt;
  }
  const auto [entry, added] = code->frames.try_emplace(line);
  if (added) entry->second = stacks_.intern(model::Frame{code->file, line, code->name});
  // From 3.13, a frame with no file of its own stands between a class and its __init__.
  const bool is_shim = code->file == "__init__";
  last = Push{instruction, caller, is_shim ? caller : stacks_.push(caller, entry->second)};
  return last->result;
}

bool CodeCache::is_resumable(Address code) const {
  const auto known = codes_.find(code);
  return known != codes_.end() && (known->second.identity.back() & kResumableFlags) != 0;
}

CodeCache::Code* CodeCache::find(const RemoteMemory& memory, Address address, Nanos time) {
  const auto known = codes_.find(address);
  if (known != codes_.end() && time - known->second.checked < known->second.trusted_for) {
    return &known->second;
  }
  const std::optional<Identity> identity = read_identity(memory, address);
  if (!identity) return nullptr;
  if (known != codes_.end() && known->second.identity == *identity) {
    Code& code = known->second;
    code.trusted_for = std::min(longest_trust_in(code.file, code.name),
                                code.trusted_for + 2 * (time - code.checked));
    code.checked = time;
    return &code;
  }
  const auto [file_at, name_at, table_at, first_line, flags] = *identity;
  const auto file = read_string(memory, file_at);
  auto name = read_string(memory, name_at);
  const auto table = read_bytes(memory, table_at + interpreter_.layout.longer_header);
  if (!file || !name || !table) return nullptr;
  // If the code was freed meanwhile, those may be any of the job's data, which must not be
  // recorded. A loop around `eval` can put its like in the same place, so the names are read again
  // as well.
  if (read_identity(memory, address) != identity || read_string(memory, file_at) != file ||
      read_string(memory, name_at) != name || read_identity(memory, address) != identity)
    return nullptr;
  if (codes_.size() >= kMostCodes) codes_.clear();
  const LineTable lines(*table, static_cast<int>(first_line), interpreter_.layout.minor);
  return &(codes_[address] = {time, 0, std::nullopt, *identity, mask_urls(*file), std::move(*name),
                              lines});
}

std::optional<CodeCache::Identity> CodeCache::read_identity(const RemoteMemory& memory,
                                                            Address address) const {
  const auto& offsets = interpreter_.layout.code;
  std::array<char, kHeaderBytes> header;
  if (std::max({offsets.file, offsets.name, offsets.line_table, offsets.first_line}) >
          kHeaderBytes - sizeof(Address) ||
      !memory.read(address, header.data(), header.size()) ||
      field<Address>(header.data(), kObjectType + interpreter_.layout.longer_header) !=
          interpreter_.code_type ||
      !is_alive(header.data(), interpreter_.layout)) {
    return std::nullopt;
  }
  return Identity{field<Address>(header.data(), offsets.file),
                  field<Address>(header.data(), offsets.name),
                  field<Address>(header.data(), offsets.line_table),
                  field<std::uint32_t>(header.data(), offsets.first_line),
                  offsets.flags ? field<std::uint32_t>(header.data(), *offsets.flags) : 0};
}

std::optional<std::string> CodeCache::read_string(const RemoteMemory& memory,
                                                  Address address) const {
  const Layout& layout = interpreter_.layout;
  std::array<char, kStringState + 4> header;
  if (!memory.read(address + layout.longer_header, header.data(), header.size()))
    return std::nullopt;
  const auto length = field<std::uint64_t>(header.data(), kObjectSize);
  const auto state = field<std::uint32_t>(header.data(), kStringState) >> layout.string_kind_bit;
  const unsigned width = state & 7;
  const bool compact = (state >> 3 & 1) != 0;
  const bool ascii = (state >> 4 & 1) != 0;
  if (!compact || length > kLongestString || (width != 1 && width != 2 && width != 4)) {
    return std::nullopt;
  }
  const Offset wide = layout.minor <= 11 ? kWideTextAfterAsciiUntil311 : kWideTextAfterAscii;
  std::string units(length * width, '\0');
  if (!memory.read(address + layout.ascii_text + (ascii ? 0 : wide), units.data(), units.size())) {
    return std::nullopt;
  }
  if (ascii) return units;
  std::string text;
  for (std::size_t i = 0; i < units.size(); i += width) {
    char32_t character = 0;
    std::memcpy(&character, &units[i], width);
    // Python keeps the bytes of a file name that is not UTF-8 as these surrogates.
    if (character >= 0xDC80 && character <= 0xDCFF) {
      text += static_cast<char>(character & 0xFF);
    } else {
      append_utf8(text, character);
    }
  }
  return text;
}

}  // namespace stoker::probe::python
