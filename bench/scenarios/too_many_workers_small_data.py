"""Many workers are started, every epoch, for a small data set in memory."""

import os

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
clock = Stopwatch(period=16)
workers = 0 if FIXED else 8 * len(os.sched_getaffinity(0))
# planted: too-many-workers
loader = DataLoader(vectors(1024), batch_size=64, num_workers=workers)
learner = Learner(mlp(), clock)
while clock.running():
    for x, y in clock.waiting(loader, "too-many-workers"):
        learner.step(x, y)
