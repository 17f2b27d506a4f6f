"""A heavy map, in a pipeline that is read inside the graph."""

import tensorflow as tf
from with_tf import Clock, batches, compiled_mlp


def whiten(x, y):
    spread = tf.linalg.inv(tf.random.normal((700, 700)) + 700 * tf.eye(700))
    return x + spread[:128, :256], y


# planted: slow-item
data = batches().map(whiten, num_parallel_calls=tf.data.AUTOTUNE).prefetch(2)
model = compiled_mlp(steps_per_execution=2)
model.fit(data, steps_per_epoch=10**6, verbose=0, callbacks=[Clock()])
