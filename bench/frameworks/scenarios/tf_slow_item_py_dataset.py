"""A Keras PyDataset normalises its rows in Python."""

import keras
import numpy as np
from with_tf import Clock, X, Y, compiled_mlp


class Rows(keras.utils.PyDataset):
    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        # planted: slow-item
        rows = [[value / (1 + abs(value)) ** 0.5 for value in row] for row in X[:128]]
        return np.float32(rows), Y[:128]


compiled_mlp().fit(Rows(), verbose=0, callbacks=[Clock()])
