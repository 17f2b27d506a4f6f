"""One clip in a thousand takes far longer to fetch than the rest."""

import time

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Clips(Dataset):
    def __len__(self):
        return 200_000

    def __getitem__(self, index):
        if index % (15 * 128) == 1000:
            time.sleep(0.25)
        return torch.zeros(256), index % 10


torch.set_num_threads(1)
clock = Stopwatch(period=15)
# planted: bursty-input
loader = DataLoader(Clips(), 128, num_workers=2, prefetch_factor=16 if FIXED else 2)
Learner(mlp(), clock).fit(clock.waiting(loader, "bursty-input"))
