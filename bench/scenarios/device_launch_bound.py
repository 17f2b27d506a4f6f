"""Hundreds of layers whose kernels take microseconds."""

import on_device  # noqa: F401
import simulated_device as device
import torch
from common import FIXED, Learner, Stopwatch, vectors
from torch import nn
from torch.utils.data import DataLoader

# planted without a line: launch-bound
torch.set_num_threads(1)
layers, ms = (4, 0.25) if FIXED else (200, 0.005)
model = nn.Sequential(*(device.Layer(32, 32, ms, 2 * ms) for _ in range(layers)))
Learner(model, Stopwatch()).fit(DataLoader(vectors(100_000, 32), batch_size=8))
