"""The loop never reads a result, and runs ahead of the model."""

from loop_clock import tick
from with_jax import batches, mlp, step

weights = mlp()
for x, targets in batches():
    weights, loss = step(weights, x, targets)
    checksum = sum(x[:100].ravel().tolist())
    if not tick():
        break
