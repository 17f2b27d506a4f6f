"""A batch of 4 leaves the device waiting for launches."""

import on_device  # noqa: F401
import simulated_device as device
import torch
from common import Learner, Stopwatch, vectors
from torch import nn
from torch.utils.data import DataLoader

torch.set_num_threads(1)
model = nn.Sequential(*(device.Layer(32, 32, 0.01, 0.02) for _ in range(60)))
# planted: small-batch
loader = DataLoader(vectors(100_000, 32), batch_size=4)
Learner(model, Stopwatch()).fit(loader)
