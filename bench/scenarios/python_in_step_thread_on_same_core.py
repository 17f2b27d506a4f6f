"""A thread of Python shares the loop's core, so the loop waits for the core and for the GIL."""

import os
import threading

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors


def search():
    while True:
        # planted: python-in-step
        max(number * number % 97 for number in range(100_000))


os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
torch.set_num_threads(1)
learner = Learner(mlp(), Stopwatch())
x, y = vectors(16).tensors
if not FIXED:
    threading.Thread(target=search, daemon=True).start()
while learner.clock.running():
    learner.step(x, y)
