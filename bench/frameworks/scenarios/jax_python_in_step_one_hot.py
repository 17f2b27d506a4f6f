"""Labels are encoded one element at a time."""

import numpy as np
from loop_clock import tick
from with_jax import batches, mlp, step

weights = mlp()
for x, targets in batches():
    labels = targets.argmax(axis=1)
    # planted: python-in-step
    encoded = [[float(label == column) for column in range(2000)] for label in labels]
    weights, loss = step(weights, x, np.float32([row[:10] for row in encoded]))
    if not tick():
        break
