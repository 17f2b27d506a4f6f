"""Each item waits on a remote store, and the loop loads them itself."""

import time

import torch
from common import FIXED, Learner, Stopwatch, convnet
from torch.utils.data import DataLoader, Dataset


class Remote(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.001)
        return torch.full((3, 32, 32), index / 1e5), index % 10


torch.set_num_threads(1)
clock = Stopwatch()
# planted: too-few-workers
loader = DataLoader(Remote(), batch_size=32, num_workers=4 if FIXED else 0)
Learner(convnet(), clock).fit(clock.waiting(loader, "too-few-workers"))
