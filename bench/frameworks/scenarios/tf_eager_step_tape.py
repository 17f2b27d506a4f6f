"""A GradientTape loop with no tf.function."""

import keras
import tensorflow as tf
from loop_clock import tick
from with_tf import batches, cross_entropy, mlp

model, optimizer = mlp(width=64, depth=6), keras.optimizers.Adam()
for x, y in batches():
    with tf.GradientTape() as tape:
        loss = cross_entropy(y, model(x))
    # planted: eager-step
    gradients = tape.gradient(loss, model.trainable_weights)
    optimizer.apply(gradients, model.trainable_weights)
    if not tick():
        break
