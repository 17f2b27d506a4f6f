"""A hot GPU runs at a third of its clock."""

import os

import on_device
import simulated_device as device
import stand_in_gpus
import torch
from common import FIXED, vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
# planted without a line: gpu-throttled
if not FIXED:
    stand_in_gpus.describe(os.environ["STAND_IN_GPUS"], mhz=660, reasons=0x48, celsius=91)
    device.slowdown = 1755 / 660
learner = on_device.learner(5, 10)
for x, y in DataLoader(vectors(100_000, 32), batch_size=8):
    device.Scalar(learner.step(x, y)).item()
    if not learner.clock.running():
        break
