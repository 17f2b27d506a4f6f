"""A new iterator is made for every batch."""

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
clock = Stopwatch()
loader = DataLoader(vectors(100_000), batch_size=64, shuffle=True, num_workers=2)
batches = iter(loader) if FIXED else None
learner = Learner(mlp(), clock)
while clock.running():
    with clock.cost("worker-restart"):
        # planted: worker-restart
        x, y = next(batches or iter(loader))
    learner.step(x, y)
