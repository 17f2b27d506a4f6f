"""A metric is worked out from scratch in NumPy after every step."""

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader

torch.set_num_threads(1)
clock = Stopwatch()
learner = Learner(convnet(), clock)
history = np.random.default_rng(0).random(100 if FIXED else 400_000)
while clock.running():
    for x, y in DataLoader(images(), batch_size=32):
        history[0] = learner.step(x, y).item()
        with clock.cost("python-in-step"):
            # planted: python-in-step
            ranks = np.argsort(history)
