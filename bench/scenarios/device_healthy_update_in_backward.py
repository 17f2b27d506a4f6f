"""Updates inside the backward pass, with no loader to count the steps by."""

import on_device
import simulated_device as device
import torch
from torch.distributed.optim import _apply_optimizer_in_backward

torch.set_num_threads(1)
learner = on_device.learner(20, 40)
_apply_optimizer_in_backward(torch.optim.SGD, learner.model.parameters(), {"lr": 0.001})
while learner.clock.running():
    loss = learner.model(torch.ones(8, 32)).mean()
    loss.backward()
    device.Scalar(loss).item()
    learner.clock.tick()
