"""Reentrant checkpointing runs passes inside the backward pass, on the engine's thread."""

import on_device  # noqa: F401
import simulated_device as device
import torch
from common import FIXED, Learner, Stopwatch
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset


class Slow(Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if not FIXED:
            # planted: slow-item
            sum(n * n for n in range(250000))
        return torch.randn(32), index % 10


class Recomputed(device.Layer):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=True)


torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(32, 32), *(Recomputed(32, 32, 0.5, 1) for _ in range(16)))
learner = Learner(model, Stopwatch())
for x, y in DataLoader(Slow(), batch_size=8, num_workers=1):
    device.Scalar(learner.step(x, y)).item()
    if not learner.clock.running():
        break
