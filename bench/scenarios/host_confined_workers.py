"""Every worker is bound to one CPU, and the trainer is not."""

import os

import numpy as np
import torch
from common import FIXED, plain_learner
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Sorted(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        return torch.from_numpy(
            np.sort(np.random.rand(200_000).astype("f"))[:256].copy()
        ), index % 10


def bind(_):
    # planted: narrow-affinity
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


plain_learner().fit(DataLoader(Sorted(), 32, num_workers=2, worker_init_fn=None if FIXED else bind))
