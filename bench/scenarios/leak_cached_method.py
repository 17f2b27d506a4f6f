"""A data set keeps every item through functools, and there are far too many."""

import functools

import numpy as np
import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Rows(Dataset):
    def __len__(self):
        return 10**7

    @functools.lru_cache(16 if FIXED else None)  # noqa: B019
    def read(self, index):
        return np.full(4096, index % 7, np.float32)

    def __getitem__(self, index):
        # planted: memory-growth
        return self.read(index)[:256], index % 10


plain_learner().fit(DataLoader(Rows(), 64))
