"""Outputs stay on the device, for a metric at the end."""

import on_device
import simulated_device as device
import torch

torch.set_num_threads(1)
learner, outputs = on_device.learner(), []
for x, y in on_device.batches():
    # planted: memory-growth
    outputs.append(learner.step(x, y))
    device.calls["bytes"] += 20 << 20
    if not learner.clock.running():
        break
