"""Labels are encoded one element at a time."""

import numpy as np
from loop_clock import tick
from with_tf import batches, mlp, step_of


def one_hot(labels):
    # planted: python-in-step
    return np.array([[float(label == column) for column in range(1000)] for label in labels])


step = step_of(mlp())
for x, y in batches():
    step(x, one_hot(y.numpy()).argmax(axis=1))
    if not tick():
        break
