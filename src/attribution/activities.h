#pragma once

#include "attribution/program.h"
#include "model/evidence/stacks.h"

namespace stoker::attribution {

// What a whole stack is in the middle of.

bool is_importing(const model::Stack& stack);
// It is built once, and kept for later runs.
bool builds_extension(const model::Stack& stack);
// A notebook, a prompt or a debugger that waits for its user.
bool waits_for_user(const model::Stack& stack);
bool runs_without_gradients(const model::Stack& stack, const Program& program);
// An environment of reinforcement learning takes a step.
bool steps_environment(const model::Stack& stack, const Program& program);

// Whether a use of this name makes it hold more: `losses.append`, `total +=`, `cache[key] =`.
// Gives the name's last part, without the method.
std::optional<std::string_view> what_grows_by(const Name& name);

}  // namespace stoker::attribution
