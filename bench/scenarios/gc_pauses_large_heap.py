"""Short-lived objects set off full collections of a large index."""

import gc
import time

import torch
from common import FIXED, Learner, Stopwatch, convnet, images


def time_collection(phase, info):
    clock.add("gc-pauses", time.monotonic() * (1 if phase == "stop" else -1))


torch.set_num_threads(1)
clock = Stopwatch()
learner = Learner(convnet(48), clock)
annotations = [[i] for i in range(100_000)]
if FIXED:
    gc.freeze()
    gc.set_threshold(1_000_000)
gc.callbacks.append(time_collection)
x, y = images(32).tensors
while clock.running():
    # planted: gc-pauses
    boxes = list(map(list, [()] * 30_000))
    learner.step(x, y)
