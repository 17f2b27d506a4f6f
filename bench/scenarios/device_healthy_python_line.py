"""A check between the forward and backward passes absorbs the queued work."""

import on_device
import simulated_device as device
import torch
from common import vectors
from torch import nn

torch.set_num_threads(1)
learner = on_device.learner(20, 15)
x, y = vectors(8, 32).tensors
while learner.clock.running():
    loss = nn.functional.cross_entropy(learner.model(x), y)
    if device.Scalar(loss) > 1e6:
        raise ValueError("the loss has diverged")
    learner.optimizer.zero_grad()
    loss.backward()
    learner.optimizer.step()
    learner.clock.tick()
