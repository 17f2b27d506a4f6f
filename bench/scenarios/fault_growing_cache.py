"""A cache that outgrows the memory limit."""

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Items(Dataset):
    def __init__(self):
        self.cache = []

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if not FIXED:
            self.cache.append(torch.ones(1 << 20))
        return torch.zeros(256), index % 10


# staged: little_memory
# planted without a line: memory-pressure
torch.set_num_threads(1)
items = Items()
Learner(mlp(), Stopwatch()).fit(DataLoader(items, batch_size=8, num_workers=1))
