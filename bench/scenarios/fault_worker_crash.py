"""A decoder that crashes on one item."""

import ctypes

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Items(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if index == 200 and not FIXED:
            ctypes.string_at(0)
        return torch.zeros(256), index % 10


# planted without a line: worker-died
torch.set_num_threads(1)
items = Items()
Learner(mlp(), Stopwatch()).fit(DataLoader(items, batch_size=8, num_workers=1))
