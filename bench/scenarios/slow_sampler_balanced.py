"""A class-balanced sampler searches all the labels for every batch."""

import random

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch.utils.data import DataLoader, Sampler


class Balanced(Sampler):
    def __init__(self, labels):
        self.labels = labels
        self.members = [[i for i, label in enumerate(labels) if label == c] for c in range(10)]

    def __iter__(self):
        while True:
            batch = []
            for wanted in range(10):
                members = self.members[wanted]
                if not FIXED:
                    # planted: slow-sampler
                    members = [i for i, c in enumerate(self.labels) if c == wanted]
                batch += random.sample(members, 8)
            yield [index % 4096 for index in batch]


torch.set_num_threads(1)
clock = Stopwatch()
sampler = Balanced([i % 10 for i in range(80_000)])
loader = DataLoader(vectors(), batch_sampler=sampler, num_workers=1)
Learner(mlp(), clock).fit(clock.waiting(loader, "slow-sampler"))
