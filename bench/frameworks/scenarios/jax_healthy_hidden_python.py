"""Python between the calls is over before the step that runs meanwhile."""

import numpy as np
from loop_clock import tick
from with_jax import batches, mlp, step

history = []
weights = mlp()
for x, targets in batches():
    weights, loss = step(weights, x, targets)
    checksum = sum(x[:100].ravel().tolist())
    history.append(np.asarray(loss))
    if not tick():
        break
