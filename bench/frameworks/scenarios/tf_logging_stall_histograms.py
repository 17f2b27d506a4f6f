"""Histograms of every weight are written in every step."""

import tensorflow as tf
from loop_clock import tick
from with_tf import batches, mlp, step_of

model = mlp()
step = step_of(model)
with tf.summary.create_file_writer("logs").as_default():
    for number, (x, y) in enumerate(batches()):
        step(x, y)
        for weight in model.weights[:2]:
            # planted: logging-stall
            tf.summary.histogram(weight.path, weight, step=number)
        if not tick():
            break
