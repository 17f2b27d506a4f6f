"""A lock that is held when the worker is forked."""

import threading

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


class Items(Dataset):
    lock = threading.Lock()

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        # planted: worker-deadlock
        with self.lock:
            return torch.zeros(256), index % 10


torch.set_num_threads(1)
items = Items()
if not FIXED:
    items.lock.acquire()
Learner(mlp(), Stopwatch()).fit(DataLoader(items, batch_size=8, num_workers=1))
