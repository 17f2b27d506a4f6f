"""A large copy from pageable memory before every step."""

import on_device
import simulated_device as device
import torch
from common import FIXED, vectors
from torch.utils.data import DataLoader

torch.set_num_threads(1)
learner = on_device.learner()
for x, y in DataLoader(vectors(100_000, 32), batch_size=8):
    batch = device.Batch(x, ms=0.2 if FIXED else 20)
    with learner.clock.cost("slow-transfer"):
        # planted: slow-transfer
        x = batch.to("cuda")
    learner.step(x, y)
    if not learner.clock.running():
        break
