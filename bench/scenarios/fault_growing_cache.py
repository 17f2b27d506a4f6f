"""A cache that outgrows the memory limit."""

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Items(Dataset):
    def __init__(self):
        self.cache = []

    def __len__(self):
        return 512

    def __getitem__(self, index):
        if not FIXED:
            self.cache.append(torch.ones(1 << 20))
        return torch.zeros(256), index % 10


# staged: little_memory
# planted without a line: memory-pressure
torch.set_num_threads(1)
items = Items()
learner = Learner(mlp(), Stopwatch())
# A whole pass, and not a set time: fresh memory comes slowly on some machines.
for x, y in DataLoader(items, batch_size=8, num_workers=1):
    learner.step(x, y)
