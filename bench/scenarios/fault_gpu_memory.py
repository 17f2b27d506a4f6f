"""Another process holds most of the GPU's memory."""

import os

import on_device
import simulated_device as device
import stand_in_gpus
from common import FIXED, vectors
from torch.utils.data import DataLoader

# staged: gpu
stand_in_gpus.describe(os.environ["STAND_IN_GPUS"], foreign_pid=1, foreign_bytes=21 << 30)
learner = on_device.learner()
for step, (x, y) in enumerate(DataLoader(vectors(400, 32), batch_size=8)):
    device.Scalar(learner.step(x, y)).item()
    if step == 30 and not FIXED:
        # planted: gpu-out-of-memory
        device.run_out_of_memory()
