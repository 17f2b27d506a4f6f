"""One worker cannot cover a service that answers slowly."""

import select

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Features(Dataset):
    def __len__(self):
        return 100_000

    def __getitems__(self, indices):
        select.select([], [], [], 0.05)
        return [(torch.zeros(256), index % 10) for index in indices]


torch.set_num_threads(1)
clock = Stopwatch()
# planted: too-few-workers
loader = DataLoader(Features(), 64, num_workers=6 if FIXED else 1)
Learner(mlp(), clock).fit(clock.waiting(loader, "too-few-workers"))
