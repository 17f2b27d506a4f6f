#include "probe/python/layout.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "base/error.h"

namespace stoker::probe::python {
namespace {

constexpr int kOldestMinor = 10;
constexpr int kNewestMinor = 15;

constexpr Offset kFreeThreadedHeader = 16;
constexpr unsigned kFreeThreadedKindBit = 8;

// It follows mutexes, whose size depends on the processor.
constexpr std::optional<Offset> on_x86_64([[maybe_unused]] Offset offset) {
#ifdef __x86_64__
  return offset;
#else
  return std::nullopt;
#endif
}

constexpr Layout kPython310 = {
    .minor = 10,
    .runtime = {.interpreters = 32, .gil_holder = on_x86_64(568)},
    .interpreter = {.next = 0, .threads = 8, .gc = 816},
    .thread = {.next = 8, .pthread = 176, .frame = 24},
    .frame = {.previous = 24, .code = 32, .instruction = 96},
    .code = {.file = 104, .name = 112, .line_table = 120, .first_line = 40, .flags = 36},
    .ascii_text = 48};

constexpr Layout kPython311 = {
    .minor = 11,
    .runtime = {.interpreters = 40, .gil_holder = on_x86_64(576)},
    .interpreter = {.next = 0, .threads = 16, .gc = 848},
    .thread = {.next = 8, .pthread = 152, .native_id = 160, .frame = 56, .frame_in_cframe = 8},
    .frame = {.previous = 48, .code = 32, .instruction = 56},
    .code = {.file = 112,
             .name = 120,
             .line_table = 136,
             .first_line = 72,
             .flags = 48,
             .instructions = 184},
    .ascii_text = 48};

constexpr Layout kPython312 = {
    .minor = 12,
    .runtime = {.interpreters = 40},
    .interpreter = {.next = 0, .threads = 72, .gc = 312},
    .thread = {.next = 8,
               .pthread = 136,
               .native_id = 144,
               .status = 24,
               .frame = 56,
               .frame_in_cframe = 0},
    .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70},
    .code = {.file = 112, .name = 120, .line_table = 136, .first_line = 68, .instructions = 192},
    .ascii_text = 40};

// From 3.13 on, the runtime begins with a table of its own offsets, _Py_DebugOffsets.
// These say where in that table each offset stands.
constexpr Layout kTableOf313 = {
    .minor = 13,
    .runtime = {.interpreters = 40},
    .interpreter = {.next = 64, .threads = 72, .gc = 80},
    .thread = {.next = 168, .pthread = 192, .native_id = 200, .status = 216, .frame = 184},
    .frame = {.previous = 232, .code = 240, .instruction = 248, .owner = 264},
    .code = {.file = 280, .name = 288, .line_table = 304, .first_line = 312, .instructions = 344},
    .ascii_text = 560,
    .gc_is_collecting = 576};

constexpr Layout kTableOf314 = {
    .minor = 14,
    .runtime = {.interpreters = 40},
    .interpreter = {.next = 64, .threads = 72, .gc = 88},
    .thread = {.next = 192, .pthread = 216, .native_id = 224, .status = 240, .frame = 208},
    .frame = {.previous = 256, .code = 264, .instruction = 272, .owner = 288, .copy = 304},
    .code = {.file = 320,
             .name = 328,
             .line_table = 344,
             .first_line = 352,
             .instructions = 384,
             .copies = 392},
    .ascii_text = 640,
    .gc_is_collecting = 656};

constexpr Layout kTableOf315 = {
    .minor = 15,
    .runtime = {.interpreters = 40},
    .interpreter = {.next = 64, .threads = 72, .gc = 88},
    .thread = {.next = 192, .pthread = 240, .native_id = 248, .status = 264, .frame = 208},
    .frame = {.previous = 320, .code = 328, .instruction = 336, .owner = 352, .copy = 368},
    .code = {.file = 384,
             .name = 392,
             .line_table = 408,
             .first_line = 416,
             .instructions = 448,
             .copies = 456},
    .ascii_text = 736,
    .gc_is_collecting = 760};

Layout looked_up(Layout layout, const RemoteMemory& memory, Address runtime) {
  std::array<std::uint64_t, 96> table{};
  if (!memory.read(runtime, table.data(), sizeof table) ||
      std::memcmp(table.data(), "xdebugpy", 8) != 0) {
    throw Error("this Python's table of offsets cannot be read");
  }
  const bool is_free_threaded = table[2] != 0;
  if (is_free_threaded) {
    layout.longer_header = kFreeThreadedHeader;
    if (layout.minor >= 14) layout.string_kind_bit = kFreeThreadedKindBit;
  }
  for (std::optional<Offset>* offset : {&layout.frame.copy, &layout.code.copies})
    *offset =
        is_free_threaded && *offset ? std::optional<Offset>(table[**offset / 8]) : std::nullopt;
  for (Offset* offset : {&layout.runtime.interpreters,
                         &layout.interpreter.next,
                         &layout.interpreter.threads,
                         &layout.thread.next,
                         &layout.thread.pthread,
                         &*layout.thread.native_id,
                         &*layout.thread.status,
                         &layout.thread.frame,
                         &layout.frame.previous,
                         &layout.frame.code,
                         &layout.frame.instruction,
                         &*layout.frame.owner,
                         &layout.code.file,
                         &layout.code.name,
                         &layout.code.line_table,
                         &layout.code.first_line,
                         &layout.code.instructions,
                         &layout.ascii_text,
                         &layout.interpreter.gc,
                         &layout.gc_is_collecting}) {
    *offset = static_cast<Offset>(table[*offset / 8]);
  }
  return layout;
}

}  // namespace

std::string version_name(std::uint64_t version) {
  const std::string name = fmt::format("{}.{}", version >> 24 & 0xFF, version >> 16 & 0xFF);
  return (version >> 16) == 0x030A ? name : fmt::format("{}.{}", name, version >> 8 & 0xFF);
}

Layout layout_of(std::uint64_t version, const RemoteMemory& memory, Address runtime) {
  const int minor = static_cast<int>(version >> 16) - 0x0300;
  if (minor < kOldestMinor || minor > kNewestMinor) {
    throw Error(fmt::format("Python {} is not one that Stoker can read (3.{} to 3.{})",
                            version_name(version), kOldestMinor, kNewestMinor));
  }
  // The structures are frozen from the first release candidate.
  if ((version >> 4 & 0xF) < 0xC) {
    throw Error(fmt::format("this Python {} is an alpha or a beta", version_name(version)));
  }
  switch (minor) {
    case 10: return kPython310;
    case 11: return kPython311;
    case 12: return kPython312;
    case 13: return looked_up(kTableOf313, memory, runtime);
    case 14: return looked_up(kTableOf314, memory, runtime);
    default: return looked_up(kTableOf315, memory, runtime);
  }
}

}  // namespace stoker::probe::python
