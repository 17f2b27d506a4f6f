"""A gradient scaler skips every third update, and the loop has no loader."""

import on_device
import simulated_device as device
import torch

torch.set_num_threads(1)
learner = on_device.learner(20, 40)
scaler = torch.amp.GradScaler("cpu")
while learner.clock.running():
    overflow = float("inf") if len(learner.clock.ticks) % 3 == 0 else 1
    loss = learner.model(torch.ones(8, 32)).mean() * overflow
    scaler.scale(loss).backward()
    scaler.step(learner.optimizer)
    scaler.update()
    learner.optimizer.zero_grad()
    device.Scalar(loss).item()
    learner.clock.tick()
