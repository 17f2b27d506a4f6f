#pragma once

#include <optional>

#include "attribution/program.h"

namespace stoker::attribution {

enum class Randomness {
  None,
  OnlyAfterwards,  // The line's result is fixed, and the item is augmented later.
  Possible,
};

// Whether the result of the innermost user line of `fetch_stack` may differ between epochs, so that
// storing it would freeze an augmentation. `draws_random` is what the hook saw of the usual
// generators during whole fetches. In any doubt, the answer is Possible.
Randomness randomness_at(const model::Stack& fetch_stack, const Program& program,
                         std::optional<bool> draws_random);

}  // namespace stoker::attribution
