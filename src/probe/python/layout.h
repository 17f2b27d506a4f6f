#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "probe/python/remote_memory.h"

namespace stoker::probe::python {

using Offset = std::uint32_t;

// Where one version of CPython keeps what a stack walk needs, on a 64-bit machine.
struct Layout {
  int minor = 0;

  struct {
    Offset interpreters = 0;
    std::optional<Offset> gil_holder;
  } runtime;

  struct {
    Offset next = 0;
    Offset threads = 0;
    Offset gc = 0;
  } interpreter;

  struct {
    Offset next = 0;
    Offset pthread = 0;
    std::optional<Offset> native_id;
    std::optional<Offset> status;
    Offset frame = 0;
    std::optional<Offset> frame_in_cframe;  // If set, `frame` leads to a _PyCFrame.
  } thread;

  struct {
    Offset previous = 0;
    Offset code = 0;
    Offset instruction = 0;  // An index in 3.10, and a pointer later.
    std::optional<Offset> owner;
    std::optional<Offset> copy;  // Which of its code's `copies` it runs.
  } frame;

  struct {
    Offset file = 0;
    Offset name = 0;
    Offset line_table = 0;
    Offset first_line = 0;
    std::optional<Offset> flags;  // Needed only where there are no shim frames.
    Offset instructions = 0;
    std::optional<Offset> copies;  // Without the GIL, each thread has its own instructions.
  } code;

  Offset ascii_text = 0;  // The size of PyASCIIObject.
  Offset gc_is_collecting = 0;
  Offset longer_header = 0;  // What a build without the GIL adds before every object's type.
  unsigned string_kind_bit = 2;
};

// These have not moved between 3.10 and 3.15.
constexpr Offset kReferenceOverflow = 4;  // Two bytes that no count of references reaches.
constexpr Offset kOwnersReferences = 12;  // These three are of builds without the GIL.
constexpr Offset kSharedReferences = 16;
constexpr unsigned kSharedReferenceFlags = 2;
constexpr Offset kObjectType = 8;
constexpr Offset kObjectSize = 16;
constexpr Offset kBytesData = 32;
constexpr Offset kStringState = 32;
constexpr Offset kWideTextAfterAscii = 16;
constexpr Offset kWideTextAfterAsciiUntil311 = 24;
constexpr std::uint32_t kThreadActiveBit = 1 << 4;
constexpr std::uint32_t kResumableFlags = 0x20 | 0x80 | 0x200;  // Generators and coroutines.
constexpr std::uint8_t kFirstShimOwner = 3;

// From PY_VERSION_HEX. The patch level of 3.10 cannot be read, and is left out.
std::string version_name(std::uint64_t version);

// Throws Error for a Python that it does not know.
Layout layout_of(std::uint64_t version, const RemoteMemory& memory, Address runtime);

}  // namespace stoker::probe::python
