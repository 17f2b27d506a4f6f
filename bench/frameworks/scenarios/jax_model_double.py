"""64-bit mode is on, and the weights were made float64."""

import jax
import numpy as np
from loop_clock import tick
from with_jax import batches, mlp, step

jax.config.update("jax_enable_x64", True)
# planted: full-precision
weights = [each.astype(np.float64) for each in mlp()]
for x, targets in batches(256):
    weights, loss = step(weights, x, targets)
    float(loss)
    if not tick():
        break
