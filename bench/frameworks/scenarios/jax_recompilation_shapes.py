"""Every batch has another length."""

import itertools

from loop_clock import tick
from with_jax import batches, mlp, step

sizes = itertools.cycle(range(1, 128))
weights = mlp()
for x, targets in batches():
    size = next(sizes)
    # planted: recompilation
    weights, loss = step(weights, x[:size], targets[:size])
    if not tick():
        break
