"""The weights are compressed and saved in every step."""

import numpy as np
from loop_clock import tick
from with_jax import batches, mlp, step

weights = mlp()
for x, targets in batches():
    weights, loss = step(weights, x, targets)
    # planted: checkpoint-stall
    np.savez_compressed("weights.npz", *weights[:1])
    if not tick():
        break
