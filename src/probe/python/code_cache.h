#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "model/evidence/stacks.h"
#include "probe/python/line_table.h"
#include "probe/python/locator.h"

namespace stoker::probe::python {

// Turns a code object's address and an instruction in it into the next frame of a stack.
class CodeCache {
 public:
  CodeCache(Interpreter interpreter, model::StackTable& stacks)
      : interpreter_(std::move(interpreter)), stacks_(stacks) {}

  // Nothing if there is no such code or instruction, which shows that the stack was torn.
  std::optional<model::StackId> push(const RemoteMemory& memory, model::StackId caller,
                                     Address code, std::int64_t instruction, Nanos time);

  // Of a code object that `push` has seen.
  bool is_resumable(Address code) const;

 private:
  // The addresses of its file name, name and line table, its first line and its flags.
  using Identity = std::array<std::uint64_t, 5>;

  struct Push {
    std::int64_t instruction;
    model::StackId caller;
    model::StackId result;
  };

  struct Code {
    // A sampler wakes with cold caches, so what most reads need comes first, in one place.
    Nanos checked = 0;
    Nanos trusted_for = 0;
    std::optional<Push> last_push;
    Identity identity{};
    std::string file;
    std::string name;
    LineTable lines;
    std::unordered_map<int, model::FrameId> frames;
  };

  Code* find(const RemoteMemory& memory, Address address, Nanos time);
  std::optional<Identity> read_identity(const RemoteMemory& memory, Address address) const;
  std::optional<std::string> read_string(const RemoteMemory& memory, Address address) const;

  Interpreter interpreter_;
  model::StackTable& stacks_;
  std::unordered_map<Address, Code> codes_;
};

}  // namespace stoker::probe::python
