"""Another process takes every other turn on the GPU."""

import os

import on_device
import simulated_device as device
import stand_in_gpus
import torch
from common import FIXED, vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
# planted without a line: gpu-shared
if not FIXED:
    other = {"foreign_pid": 1, "foreign_bytes": 9 << 30, "foreign_percent": 50}
    stand_in_gpus.describe(os.environ["STAND_IN_GPUS"], **other)
    device.slowdown = 2
learner = on_device.learner(5, 10)
for x, y in DataLoader(vectors(100_000, 32), batch_size=8):
    device.Scalar(learner.step(x, y)).item()
    if not learner.clock.running():
        break
