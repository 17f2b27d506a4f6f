"""A stream stalls whenever it opens its next shard."""

import time

import torch
from common import FIXED, Learner, Stopwatch, convnet
from torch.utils.data import DataLoader, IterableDataset


class Shards(IterableDataset):
    def __iter__(self):
        while True:
            time.sleep(0.2)
            for index in range(20 * 32):
                yield torch.ones(3, 32, 32), index % 10


torch.set_num_threads(1)
clock = Stopwatch(period=20)
depth = 32 if FIXED else 2
# planted: bursty-input
loader = DataLoader(Shards(), 32, num_workers=1, prefetch_factor=depth)
Learner(convnet(48), clock).fit(clock.waiting(loader, "bursty-input"))
