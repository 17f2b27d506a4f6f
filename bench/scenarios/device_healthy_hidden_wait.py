"""The loop loads its own data, wholly behind the device's work."""

import time

import on_device
import simulated_device as device
import torch
from torch.utils.data import DataLoader, Dataset


class Slow(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(0.001)
        return torch.zeros(32), index % 10


torch.set_num_threads(1)
learner = on_device.learner(15, 30)
for x, y in DataLoader(Slow(), batch_size=16):
    learner.step(device.copy(x), y)
    if not learner.clock.running():
        break
