"""Checkpointing that is not reentrant, and a metric that keeps the device waiting."""

import on_device
import simulated_device as device
from common import FIXED, Learner, Stopwatch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Recomputed(device.Layer):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=False)


learner = Learner(nn.Sequential(*(Recomputed(32, 32, 2, 4) for _ in range(4))), Stopwatch())
for x, y in on_device.batches():
    loss = device.Scalar(learner.step(x, y)).item()
    if not FIXED:
        # planted: python-in-step
        sum(loss * n for n in range(500_000))
    if not learner.clock.running():
        break
