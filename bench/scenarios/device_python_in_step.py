"""A print absorbs the queued work, and slow Python then leaves the device idle."""

import on_device
import simulated_device as device
import torch
from common import FIXED, vectors

torch.set_num_threads(1)
learner = on_device.learner()
x, y = vectors(8, 32).tensors
while learner.clock.running():
    print(device.Scalar(learner.step(x, y)))
    with learner.clock.cost("python-in-step"):
        # planted: python-in-step
        score = sum(i % 3 for i in range(10 if FIXED else 400_000))
