"""Each batch is fetched by a call that waits, one at a time."""

import time

import tensorflow as tf
from loop_clock import tick
from with_tf import batches, mlp, step_of


def download(x):
    time.sleep(0.04)
    return x


step = step_of(mlp())
# planted: too-few-workers
data = batches().map(lambda x, y: (tf.numpy_function(download, [x], "float32"), y))
for x, y in data.prefetch(2):
    step(x, y)
    if not tick():
        break
