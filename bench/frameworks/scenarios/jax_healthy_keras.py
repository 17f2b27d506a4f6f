"""Keras fit on its JAX backend."""

import os

os.environ["KERAS_BACKEND"] = "jax"

from with_tf import Clock, X, Y, compiled_mlp

compiled_mlp().fit(X, Y, batch_size=256, epochs=1000, callbacks=[Clock()])
