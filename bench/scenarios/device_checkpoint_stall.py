"""A save every tenth step outlasts the queued work."""

import on_device
import simulated_device as device
import torch
from common import FIXED, vectors

torch.set_num_threads(1)
learner = on_device.learner(period=10)
vocabulary = {str(i): i for i in range(10 if FIXED else 300_000)}
x, y = vectors(8, 32).tensors
while learner.clock.running():
    learner.step(device.copy(x), y)
    if len(learner.clock.ticks) % 10 == 0:
        with learner.clock.cost("checkpoint-stall"):
            # planted: checkpoint-stall
            torch.save([learner.model.state_dict(), vocabulary], "all.pt")
