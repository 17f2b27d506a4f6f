"""A Python number that changes is passed to a tf.function."""

from loop_clock import tick
from with_tf import batches, mlp, step_of

step = step_of(mlp())
for number, (x, y) in enumerate(batches()):
    # planted: recompilation
    step(x, y, 0.999**number)
    if not tick():
        break
