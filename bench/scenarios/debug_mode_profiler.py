"""Every step runs under the profiler, whose table nobody reads."""

import time

import torch
from common import FIXED, Learner, Stopwatch, convnet, images

torch.set_num_threads(1)
clock = Stopwatch()
learner = Learner(convnet(), clock)
x, y = images(32).tensors
while clock.running():
    if FIXED:
        learner.step(x, y)
        continue
    start = time.monotonic()
    # planted: debug-mode
    with torch.autograd.profiler.profile(record_shapes=True) as run:
        clock.add("debug-mode", time.monotonic() - start)
        learner.step(x, y)
        start = time.monotonic()
    run.key_averages().table()
    clock.add("debug-mode", time.monotonic() - start)
