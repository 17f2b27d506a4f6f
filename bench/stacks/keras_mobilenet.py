"""Keras fits its MobileNet to arrays, and was left in eager mode."""

import keras
from shared import FIXED, tick


class Clock(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        self.model.stop_training = not tick()


pictures = keras.random.uniform((4096, 32, 32, 3)).numpy()
model = keras.applications.MobileNet((32, 32, 3), alpha=0.25, weights=None, classes=2)
model.compile("adam", "sparse_categorical_crossentropy", run_eagerly=not FIXED)
model.fit(pictures, pictures[:, 0, 0, 0] > 0.5, batch_size=8, epochs=9, callbacks=[Clock()])
