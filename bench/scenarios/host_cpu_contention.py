"""Loading that needs more CPU than there is, however many workers share it."""

import os

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, convnet
from torch.utils.data import DataLoader, Dataset

CORES = len(os.sched_getaffinity(0))


class Noise(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        # planted: cpu-contention
        values = np.sort(np.random.rand(3072 if FIXED else 150_000 * CORES).astype("f"))
        return torch.from_numpy(values[:3072]).view(3, 32, 32), index % 10


torch.set_num_threads(1)
loader = DataLoader(Noise(), batch_size=32, num_workers=2 * CORES)
Learner(convnet(), Stopwatch(period=2 * CORES)).fit(loader)
