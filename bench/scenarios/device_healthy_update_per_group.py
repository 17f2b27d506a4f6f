"""One optimizer is stepped for each of its groups in turn, as DeepSpeed does."""

import on_device
import simulated_device as device
import torch

learner = on_device.learner(20, 40)
optimizer = torch.optim.SGD([{"params": [each]} for each in learner.model.parameters()], lr=0.001)
groups = optimizer.param_groups
for x, _ in on_device.batches():
    loss = learner.model(x).mean()
    loss.backward()
    for group in groups:
        optimizer.param_groups = [group]
        optimizer.step()
    optimizer.param_groups = groups
    optimizer.zero_grad()
    device.Scalar(loss).item()
    learner.clock.tick()
    if not learner.clock.running():
        break
