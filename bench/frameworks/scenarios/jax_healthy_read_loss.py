"""The loss is read in every step, which only waits for needed work."""

from loop_clock import tick
from with_jax import batches, mlp, step

weights = mlp()
for x, targets in batches():
    weights, loss = step(weights, x, targets)
    print(float(loss))
    if not tick():
        break
