"""Loading outlasts the device's work, so only a part of the wait is exposed."""

import on_device
import simulated_device as device
import torch
from common import FIXED
from torch.utils.data import DataLoader, Dataset


class Hashed(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        # planted: slow-item
        total = sum(i * i % 7 for i in range(10 if FIXED else 50_000))
        return torch.full((32,), total / 1e5), index % 10


torch.set_num_threads(1)
learner = on_device.learner(8, 12)
for x, y in learner.clock.waiting(DataLoader(Hashed(), batch_size=16), "slow-item"):
    learner.step(device.copy(x), y)
    if not learner.clock.running():
        break
