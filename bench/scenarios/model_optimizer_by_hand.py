"""Gradients are clipped and applied by hand, tensor by tensor."""

import torch
from common import Stopwatch
from torch import nn

model = nn.Sequential(*(nn.Sequential(nn.Linear(32, 32), nn.LayerNorm(32)) for _ in range(50)))
clock, x = Stopwatch(), torch.randn(16, 32)
while clock.running():
    model(x).square().mean().backward()
    with torch.no_grad():
        for each in model.parameters():
            # planted: slow-optimizer
            each.mul_(0.999).sub_(0.01 * each.grad.clamp(-1, 1) / (each.grad.abs().mean() + 1))
    model.zero_grad()
    clock.tick()
