"""Keras was told to use float64."""

import keras
from with_tf import Clock, X, Y, compiled_mlp

# planted: full-precision
keras.config.set_floatx("float64")
compiled_mlp().fit(X, Y, 256, epochs=1000, callbacks=[Clock()], verbose=0)
