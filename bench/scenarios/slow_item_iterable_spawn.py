"""An IterableDataset smooths long signals in a spawned worker."""

import random

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, IterableDataset


class Signals(IterableDataset):
    def __iter__(self):
        signal = np.sin(np.arange(20_000) / 7)
        window = np.hanning(3 if FIXED else 600)
        while True:
            # planted: slow-item
            smooth = np.convolve(signal, window, mode="same")
            start = random.randrange(10_000)
            yield torch.tensor(smooth[start : start + 256] / 300, dtype=torch.float32), start % 10


if __name__ == "__main__":
    torch.set_num_threads(1)
    clock = Stopwatch()
    loader = DataLoader(Signals(), batch_size=48, num_workers=1, multiprocessing_context="spawn")
    Learner(mlp(), clock).fit(clock.waiting(loader, "slow-item"))
