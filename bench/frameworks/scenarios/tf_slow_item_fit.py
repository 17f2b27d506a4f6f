"""A Python filter runs on every item of a pipeline that Keras reads."""

import tensorflow as tf
from with_tf import Clock, X, Y, compiled_mlp


def smooth(row):
    row = row.copy()
    for i in range(1, len(row)):
        # planted: slow-item
        row[i] = 0.9 * row[i] + 0.1 * row[i - 1] + 0.01 * abs(row[i] - row[i - 1])
    return row


def prepare(x, y):
    return tf.ensure_shape(tf.numpy_function(smooth, [x], "float32"), [256]), y


data = tf.data.Dataset.from_tensor_slices((X, Y)).repeat().map(prepare).batch(128).prefetch(2)
compiled_mlp().fit(data, steps_per_epoch=10**6, verbose=0, callbacks=[Clock()])
