"""A check of the loss before the backward pass keeps the host from running ahead."""

import on_device  # noqa: F401
import simulated_device as device
import torch
from common import FIXED, Stopwatch, vectors
from torch import nn
from torch.utils.data import DataLoader


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.small = nn.Sequential(*(device.Layer(32, 32, 0.005, 0.01) for _ in range(100)))
        self.large = device.Layer(32, 10, 30, 0.1)

    def forward(self, x):
        return self.large(self.small(x))


torch.set_num_threads(1)
model, clock = Model(), Stopwatch()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for x, y in DataLoader(vectors(100_000, 32), batch_size=8):
    loss = nn.functional.cross_entropy(model(x), y)
    if not FIXED:
        # planted: device-sync
        assert device.Scalar(loss).item() < 1e9
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    clock.tick()
    if not clock.running():
        break
