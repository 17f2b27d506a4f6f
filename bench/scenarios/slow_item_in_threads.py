"""An item is made by the worker's own threads, while it waits for them."""

import functools
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)
TILE = np.random.randint(16, size=2000 if FIXED else 100_000, dtype="uint8").tobytes()
pool = functools.cache(lambda: ThreadPoolExecutor(2))


def squeeze(tile):
    # planted: slow-item
    return len(zlib.compress(tile))


class Slides(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return torch.full((256,), sum(pool().map(squeeze, [TILE] * 4)) / 1e6), index % 10


plain_learner().fit(DataLoader(Slides(), 4, num_workers=1))
