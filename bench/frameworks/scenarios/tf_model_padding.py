"""Keras is given sentences that are padded to 400 tokens."""

import keras
import numpy as np
from with_tf import Clock

sentences = [np.random.randint(1, 1000, np.random.randint(10, 60)) for _ in range(8192)]
# planted: padding-waste
tokens = keras.utils.pad_sequences(sentences, maxlen=400)
layers = [
    keras.layers.Embedding(1000, 128),
    keras.layers.Conv1D(256, 5),
    keras.layers.GlobalMaxPooling1D(),
]
model = keras.Sequential([*layers, keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(tokens, np.zeros(8192), epochs=100, callbacks=[Clock()], verbose=0)
