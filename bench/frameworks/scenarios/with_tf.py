"""What the TensorFlow scenarios share."""

import keras
import numpy as np
import tensorflow as tf
from loop_clock import tick

keras.utils.set_random_seed(0)
X = np.random.randn(8192, 256).astype("float32")
Y = np.random.randint(10, size=8192)
cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def mlp(width=1024, depth=2):
    hidden = [keras.layers.Dense(width, activation="relu") for _ in range(depth)]
    return keras.Sequential([keras.Input((256,)), *hidden, keras.layers.Dense(10)])


def compiled_mlp(**options):
    model = mlp()
    model.compile(keras.optimizers.SGD(0.01), cross_entropy, **options)
    return model


def batches(size=128):
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(size).repeat().prefetch(2)


def step_of(model):
    optimizer = keras.optimizers.SGD(0.01)
    optimizer.build(model.trainable_weights)

    @tf.function
    def step(x, y, scale=1.0):
        with tf.GradientTape() as tape:
            loss = scale * cross_entropy(y, model(x))
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    return step


class Clock(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        self.model.stop_training = not tick()


def graph_mlp(inputs):
    """For tf.compat.v1: the placeholders, the logits, the update and an open session."""
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    x, y = v1.placeholder("float32", (None, inputs)), v1.placeholder("int64", (None,))
    hidden = tf.nn.relu(x @ v1.get_variable("first", (inputs, 512)))
    logits = hidden @ v1.get_variable("last", (512, 10))
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
    update = v1.train.MomentumOptimizer(0.01, 0.9).minimize(loss)
    session = v1.Session()
    session.run(v1.global_variables_initializer())
    return x, y, logits, update, session
