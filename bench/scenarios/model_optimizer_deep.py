"""AdamW goes through hundreds of small tensors."""

import torch
from common import FIXED, Stopwatch
from torch import nn

blocks = [nn.Sequential(nn.LayerNorm(96), nn.Linear(96, 96), nn.GELU()) for _ in range(60)]
model, clock, x = nn.Sequential(*blocks), Stopwatch(), torch.randn(32, 96)
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, amsgrad=True, fused=FIXED or None)
while clock.running():
    model(x).square().mean().backward()
    # planted: slow-optimizer
    optimizer.step()
    optimizer.zero_grad()
    clock.tick()
