"""The compiled step computes a metric in Python."""

import tensorflow as tf
from loop_clock import tick
from with_tf import batches, mlp, step_of


def spread(x):
    # planted: python-in-step
    return sum(abs(value) ** 0.5 for value in x.flat)


learn = step_of(mlp())
step = tf.function(lambda x, y: (learn(x, y), tf.numpy_function(spread, [x], "float32")))
for x, y in batches():
    step(x, y)
    if not tick():
        break
