"""Small files on a disk that serves 150 reads a second."""

import os

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Files(Dataset):
    def __init__(self, root):
        self.root = root
        os.mkdir(root)
        for index in range(64):
            with open(f"{root}/{index}", "wb") as file:
                np.zeros(256, "f").tofile(file)
                os.fsync(file.fileno())

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        with open(f"{self.root}/{index % 64}", "rb") as file:
            if not FIXED:
                # As for a data set that is too large for the page cache.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            # planted: slow-storage
            data = file.read()
        return np.frombuffer(data, "f").copy(), index % 10


# staged: slow_disk
torch.set_num_threads(1)
clock = Stopwatch()
loader = DataLoader(Files("samples"), batch_size=15, num_workers=1)
Learner(mlp(), clock).fit(clock.waiting(loader, "slow-storage"))
