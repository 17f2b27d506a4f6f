"""Weighted indices are drawn one at a time."""

import numpy as np
from common import FIXED, Learner, Stopwatch, convnet, images
from torch.utils.data import DataLoader, Sampler


class Weighted(Sampler):
    def __init__(self, size):
        self.size = size
        self.weights = np.full(size, 1 / size)

    def __len__(self):
        return self.size

    def __iter__(self):
        if FIXED:
            yield from np.random.choice(self.size, self.size, p=self.weights) % 1024
        for _ in range(self.size):
            # planted: slow-sampler
            yield int(np.random.choice(self.size, p=self.weights)) % 1024


clock = Stopwatch()
loader = DataLoader(images(), batch_size=32, sampler=Weighted(100_000))
Learner(convnet(), clock).fit(clock.waiting(loader, "slow-sampler"))
