"""Nothing synchronises, so launches block on the full queue."""

import on_device
import torch
from common import vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
learner = on_device.learner()
while learner.clock.running():
    for x, y in DataLoader(vectors(128, 32), batch_size=8):
        learner.step(x, y)
