"""A thread works out a statistic again and again, and keeps the GIL while it does."""

import statistics
import threading
import time

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors

recent = [index / 7 for index in range(2000)]


def monitor():
    while True:
        # planted: python-in-step
        statistics.stdev(recent)
        if FIXED:
            time.sleep(0.5)


torch.set_num_threads(1)
learner = Learner(mlp(), Stopwatch())
x, y = vectors(64).tensors
threading.Thread(target=monitor, daemon=True).start()
while learner.clock.running():
    learner.step(x, y)
