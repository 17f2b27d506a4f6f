"""Keras saves the model after every second batch."""

import keras
from with_tf import Clock, X, Y, compiled_mlp

# planted: checkpoint-stall
saver = keras.callbacks.ModelCheckpoint("model.keras", save_freq=2)
compiled_mlp().fit(X, Y, batch_size=128, epochs=1000, verbose=0, callbacks=[saver, Clock()])
