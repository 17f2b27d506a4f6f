"""Keras fit on a light pipeline, with validation and the progress bar."""

import tensorflow as tf
from with_tf import Clock, X, Y, compiled_mlp

data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(256).map(lambda x, y: (x / 2, y))
model = compiled_mlp()
model.fit(data.prefetch(2), epochs=1000, validation_data=data.take(2), callbacks=[Clock()])
