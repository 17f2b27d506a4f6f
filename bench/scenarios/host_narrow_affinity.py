"""The trainer pins itself to one CPU, and its worker inherits that."""

import os

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, convnet
from torch.utils.data import DataLoader, Dataset


class Noise(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        values = np.sort(np.random.rand(15_000).astype("f"))
        return torch.from_numpy(values[:3072]).view(3, 32, 32), index % 10


torch.set_num_threads(1)
if not FIXED:
    # planted: narrow-affinity
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
Learner(convnet(), Stopwatch()).fit(DataLoader(Noise(), batch_size=32, num_workers=1))
