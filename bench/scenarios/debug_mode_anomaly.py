"""Anomaly detection was switched on and forgotten."""

import torch
from common import FIXED, Learner, Stopwatch, vectors
from torch import nn
from torch.utils.data import DataLoader

torch.set_num_threads(1)
# planted: debug-mode
torch.autograd.set_detect_anomaly(not FIXED)
clock = Stopwatch()
clock.switch = torch.autograd.set_detect_anomaly
layers = [layer for _ in range(12) for layer in (nn.Linear(128, 128), nn.GELU())]
learner = Learner(nn.Sequential(*layers), clock)
while clock.running():
    learner.fit(DataLoader(vectors(size=128), batch_size=64))
