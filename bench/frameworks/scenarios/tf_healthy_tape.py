"""A compiled GradientTape step, whose loss is read every time."""

from loop_clock import tick
from with_tf import batches, mlp, step_of

step = step_of(mlp())
for x, y in batches():
    print(float(step(x, y)))
    if not tick():
        break
