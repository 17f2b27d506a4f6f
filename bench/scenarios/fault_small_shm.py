"""Batches that do not fit in /dev/shm."""

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Items(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return torch.zeros(256), index % 10


# staged: small_shm
# planted without a line: shm-too-small
torch.set_num_threads(1)
items = Items()
Learner(mlp(), Stopwatch()).fit(DataLoader(items, batch_size=64 if FIXED else 2048, num_workers=1))
